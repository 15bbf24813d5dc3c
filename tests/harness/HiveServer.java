import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's own Metastore, on Derby in memory, and only on loopback: HiveServer PORT WAREHOUSE. */
public class HiveServer {
  public static void main(String[] arguments) throws Exception {
    System.setProperty("javax.jdo.option.ConnectionURL", "jdbc:derby:memory:hms;create=true");
    System.setProperty("datanucleus.schema.autoCreateAll", "true");
    System.setProperty("datanucleus.connectionPoolingType", "HikariCP");
    System.setProperty("hive.metastore.schema.verification", "false");
    System.setProperty("hive.metastore.try.direct.sql", "false");
    System.setProperty("hive.metastore.disallow.incompatible.col.type.changes", "false");
    System.setProperty("hive.metastore.warehouse.dir", "file:" + arguments[1]);
    HiveConf settings = new HiveConf();
    TxnDbUtil.prepDb(settings);
    IHMSHandler handler =
        RetryingHMSHandler.getProxy(
            settings, new HiveMetaStore.HMSHandler("test", settings, false), false);
    var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
    new TThreadPoolServer(
            new TThreadPoolServer.Args(new TServerSocket(address))
                .processor(new TSetIpAddressProcessor<>(handler)))
        .serve();
  }
}
