import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.*;
import com.sun.net.httpserver.*;
import java.io.IOException;
import java.net.*;
import java.util.*;
import org.apache.iceberg.catalog.*;
import org.apache.iceberg.exceptions.*;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.rest.*;
import org.apache.iceberg.rest.requests.*;

/** Serves the reference library's REST handlers, which most catalogs build on, on loopback. */
public class JavaRestServer {
    static final ObjectMapper JSON = new ObjectMapper()
            .setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
            .setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);
    static final InMemoryCatalog CATALOG = new InMemoryCatalog();

    /** Takes the port and the warehouse. */
    public static void main(String[] arguments) throws IOException {
        RESTSerializers.registerAll(JSON);
        CATALOG.initialize("test", Map.of("warehouse", arguments[1]));
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.createContext("/v1/", JavaRestServer::serve);
        server.start();
    }

    static void serve(HttpExchange exchange) throws IOException {
        int status = 200;
        Object reply;
        try {
            reply = route(exchange);
        } catch (RuntimeException | IOException failure) {
            status = statusOf(failure);
            reply = Map.of("error", Map.of("message", failure.toString(), "type", "", "code", status));
        }
        byte[] body = JSON.writeValueAsBytes(reply);
        exchange.sendResponseHeaders(status, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    static int statusOf(Exception failure) {
        if (failure instanceof NoSuchTableException || failure instanceof NoSuchNamespaceException)
            return 404;
        if (failure instanceof CommitFailedException || failure instanceof AlreadyExistsException)
            return 409;
        return 400;
    }

    static Object route(HttpExchange exchange) throws IOException {
        String[] steps = exchange.getRequestURI().getRawPath().split("/");
        String method = exchange.getRequestMethod();
        var body = exchange.getRequestBody();
        if (steps[2].equals("config")) return Map.of("defaults", Map.of(), "overrides", Map.of());
        Namespace namespace = steps.length > 3 ? RESTUtil.decodeNamespace(steps[3], "%1F") : parent(exchange);
        TableIdentifier table =
                steps.length > 5 ? TableIdentifier.of(namespace, RESTUtil.decodeString(steps[5])) : null;
        switch (method + steps.length) {
            case "GET3":
                return CatalogHandlers.listNamespaces(CATALOG, namespace);
            case "POST3":
                return CatalogHandlers.createNamespace(
                        CATALOG, JSON.readValue(body, CreateNamespaceRequest.class));
            case "GET4":
                return CatalogHandlers.loadNamespace(CATALOG, namespace);
            case "DELETE4":
                CatalogHandlers.dropNamespace(CATALOG, namespace);
                return Map.of();
            case "GET5":
                return CatalogHandlers.listTables(CATALOG, namespace);
            case "POST5":
                CreateTableRequest create = JSON.readValue(body, CreateTableRequest.class);
                return create.stageCreate()
                        ? CatalogHandlers.stageTableCreate(CATALOG, namespace, create)
                        : CatalogHandlers.createTable(CATALOG, namespace, create);
            case "GET6":
                return CatalogHandlers.loadTable(CATALOG, table, RESTCatalogProperties.SnapshotMode.ALL);
            case "POST6":
                return CatalogHandlers.updateTable(
                        CATALOG, table, JSON.readValue(body, UpdateTableRequest.class));
            case "DELETE6":
                CatalogHandlers.dropTable(CATALOG, table);
                return Map.of();
            default:
                throw new IllegalArgumentException("no such route");
        }
    }

    static Namespace parent(HttpExchange exchange) {
        String query = Objects.requireNonNullElse(exchange.getRequestURI().getRawQuery(), "");
        for (String pair : query.split("&"))
            if (pair.startsWith("parent=")) return RESTUtil.decodeNamespace(pair.substring(7), "%1F");
        return Namespace.empty();
    }
}
