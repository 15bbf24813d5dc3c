#include "model/geometry.h"

#include <math.h>
#include <strings.h>

#include "base/limits.h"
#include "model/number_parse.h"
#include "model/number_print.h"

/* A WKB type is a shape, plus this many for each step through XY, XYZ, XYM and XYZM. */
#define DIMENSION_STEP 1000
#define LITTLE_ENDIAN_MARK 1
#define MOST_ORDINATES 4

enum shape {
    ANY_SHAPE,
    POINT,
    LINESTRING,
    POLYGON,
    MULTIPOINT,
    MULTILINESTRING,
    MULTIPOLYGON,
    COLLECTION,
    POLYHEDRAL_SURFACE = 15,
    TIN,
    TRIANGLE,
    SHAPE_COUNT,
};

static const struct {
    const char *name;
    enum shape part;
    bool parts_have_headers; /* in WKB; in text only those of a collection are named */
} shapes[SHAPE_COUNT] = {
    [POINT] = {"POINT", ANY_SHAPE, false},
    [LINESTRING] = {"LINESTRING", POINT, false},
    [POLYGON] = {"POLYGON", LINESTRING, false},
    [MULTIPOINT] = {"MULTIPOINT", POINT, true},
    [MULTILINESTRING] = {"MULTILINESTRING", LINESTRING, true},
    [MULTIPOLYGON] = {"MULTIPOLYGON", POLYGON, true},
    [COLLECTION] = {"GEOMETRYCOLLECTION", ANY_SHAPE, true},
    [POLYHEDRAL_SURFACE] = {"POLYHEDRALSURFACE", POLYGON, true},
    [TIN] = {"TIN", TRIANGLE, true},
    [TRIANGLE] = {"TRIANGLE", LINESTRING, false},
};

enum dimensions { XY, XYZ, XYM, XYZM, DIMENSIONS_COUNT };

static const struct {
    const char *tag;
    size_t ordinates;
} dimensions[] = {{"", 2}, {"Z", 3}, {"M", 3}, {"ZM", 4}};

struct header {
    enum shape shape;
    enum dimensions dimensions;
    bool is_little_endian;
};

struct printer {
    struct slice in;
    struct buffer *out; /* NULL to check */
};

static void print(struct printer *printer, const char *text)
{
    if (printer->out)
        buffer_add_text(printer->out, text);
}

static bool read_number(struct printer *printer, struct header header, void *out, size_t size)
{
    if (printer->in.size < size)
        return false;
    for (size_t i = 0; i < size; i++)
        ((char *)out)[i] = printer->in.data[header.is_little_endian ? i : size - 1 - i];
    printer->in = slice_after(printer->in, size);
    return true;
}

static bool read_header(struct printer *printer, struct header *header)
{
    uint8_t order;
    uint32_t code;
    if (!read_number(printer, *header, &order, sizeof order) || order > LITTLE_ENDIAN_MARK)
        return false;
    header->is_little_endian = order;
    if (!read_number(printer, *header, &code, sizeof code))
        return false;
    header->shape = code % DIMENSION_STEP;
    header->dimensions = code / DIMENSION_STEP;
    return header->dimensions < DIMENSIONS_COUNT && header->shape < SHAPE_COUNT &&
           shapes[header->shape].name;
}

static void print_ordinate(struct buffer *out, double ordinate)
{
    char *end = print_double(buffer_reserve(out, PRINT_ROOM), ordinate);
    out->size = (size_t)(end - out->data) - (end[-1] == '0' && end[-2] == '.' ? 2 : 0);
}

/* A point of a line is `bare`. Any other is in parentheses, and empty if it is all NaN. */
static bool print_point(struct printer *printer, struct header header, bool bare)
{
    double ordinates[MOST_ORDINATES];
    size_t count = dimensions[header.dimensions].ordinates;
    bool is_empty = !bare;
    for (size_t i = 0; i < count; i++) {
        if (!read_number(printer, header, &ordinates[i], sizeof(double)))
            return false;
        is_empty &= isnan(ordinates[i]) != 0;
    }
    print(printer, is_empty ? "EMPTY" : bare ? "" : "(");
    for (size_t i = 0; printer->out && !is_empty && i < count; i++) {
        print(printer, i ? " " : "");
        print_ordinate(printer->out, ordinates[i]);
    }
    print(printer, is_empty || bare ? "" : ")");
    return true;
}

static bool print_named(struct printer *printer, int depth);
static bool print_body(struct printer *printer, struct header header, int depth);

static bool print_part(struct printer *printer, struct header whole, int depth)
{
    struct header part = whole;
    part.shape = shapes[whole.shape].part;
    if (whole.shape == COLLECTION)
        return print_named(printer, depth + 1);
    if (whole.shape == LINESTRING)
        return print_point(printer, part, true);
    if (shapes[whole.shape].parts_have_headers &&
        (!read_header(printer, &part) || part.shape != shapes[whole.shape].part ||
         part.dimensions != whole.dimensions))
        return false;
    return print_body(printer, part, depth);
}

static bool print_body(struct printer *printer, struct header header, int depth)
{
    uint32_t count;
    if (header.shape == POINT)
        return print_point(printer, header, false);
    if (!read_number(printer, header, &count, sizeof count))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        print(printer, i ? ", " : "(");
        if (!print_part(printer, header, depth))
            return false;
    }
    print(printer, count ? ")" : "EMPTY");
    return true;
}

static bool print_named(struct printer *printer, int depth)
{
    struct header header = {0};
    if (depth >= LIMIT_TYPE_DEPTH || !read_header(printer, &header))
        return false;
    print(printer, shapes[header.shape].name);
    print(printer, header.dimensions ? " " : "");
    print(printer, dimensions[header.dimensions].tag);
    print(printer, " ");
    return print_body(printer, header, depth);
}

bool geometry_is_valid(struct slice wkb)
{
    struct printer printer = {.in = wkb};
    return print_named(&printer, 0) && !printer.in.size;
}

void geometry_write_text(struct buffer *out, struct slice wkb)
{
    size_t start = out->size;
    struct printer printer = {wkb, out};
    if (print_named(&printer, 0) && !printer.in.size)
        return;
    out->size = start;
    buffer_add_hex(out, wkb);
}

struct parser {
    struct slice in;
    struct buffer *out;
    const char *problem;
};

static bool refuse(struct parser *parser, const char *problem)
{
    parser->problem = problem;
    return false;
}

/* A parenthesis, a comma, or what lies between those and spaces. Empty at the end. */
static struct slice peek(struct parser *parser)
{
    while (parser->in.size && (unsigned char)parser->in.data[0] <= ' ')
        parser->in = slice_after(parser->in, 1);
    size_t size = 0;
    while (size < parser->in.size && (unsigned char)parser->in.data[size] > ' ' &&
           !strchr("(),", parser->in.data[size]))
        size++;
    return (struct slice){parser->in.data, size ? size : MIN(parser->in.size, 1)};
}

static bool accept(struct parser *parser, const char *word)
{
    struct slice token = peek(parser);
    if (token.size != strlen(word) || strncasecmp(token.data, word, token.size) != 0)
        return false;
    parser->in = slice_after(parser->in, token.size);
    return true;
}

static bool expect(struct parser *parser, const char *parenthesis)
{
    return accept(parser, parenthesis) ||
           refuse(parser, "a parenthesis or a comma is missing, or a point has too many numbers "
                          "(those with three need Z or M, as in POINT Z (1 2 3))");
}

static void add_header(struct buffer *out, struct header header)
{
    buffer_add_char(out, LITTLE_ENDIAN_MARK);
    buffer_add(out, &(uint32_t){header.shape + DIMENSION_STEP * header.dimensions},
               sizeof(uint32_t));
}

static bool parse_ordinates(struct parser *parser, struct header header)
{
    for (size_t i = 0; i < dimensions[header.dimensions].ordinates; i++) {
        struct slice token = peek(parser);
        double ordinate;
        if (!token.size || parse_real(token, false, &ordinate))
            return refuse(parser, "a point lacks a number");
        parser->in = slice_after(parser->in, token.size);
        buffer_add(parser->out, &ordinate, sizeof ordinate);
    }
    return true;
}

static bool parse_named(struct parser *parser, int depth);
static bool parse_body(struct parser *parser, struct header header, int depth);

static bool parse_part(struct parser *parser, struct header whole, int depth)
{
    struct header part = whole;
    part.shape = shapes[whole.shape].part;
    if (whole.shape == COLLECTION)
        return parse_named(parser, depth + 1);
    if (shapes[whole.shape].parts_have_headers)
        add_header(parser->out, part);
    /* The points of a MULTIPOINT are written both with parentheses and without. */
    struct parser ahead = *parser;
    bool is_bare = whole.shape == LINESTRING ||
                   (whole.shape == MULTIPOINT && !accept(&ahead, "(") && !accept(&ahead, "EMPTY"));
    return is_bare ? parse_ordinates(parser, part) : parse_body(parser, part, depth);
}

static bool parse_body(struct parser *parser, struct header header, int depth)
{
    bool is_empty = accept(parser, "EMPTY");
    if (!is_empty && !expect(parser, "("))
        return false;
    if (header.shape == POINT) {
        for (size_t i = 0; is_empty && i < dimensions[header.dimensions].ordinates; i++)
            buffer_add(parser->out, &(double){NAN}, sizeof(double));
        return is_empty || (parse_ordinates(parser, header) && expect(parser, ")"));
    }
    uint32_t count = 0;
    size_t count_offset = parser->out->size;
    buffer_extend(parser->out, sizeof count);
    for (bool more = !is_empty; more; more = accept(parser, ","), count++)
        if (!parse_part(parser, header, depth))
            return false;
    memcpy(parser->out->data + count_offset, &count, sizeof count);
    return is_empty || expect(parser, ")");
}

static bool parse_named(struct parser *parser, int depth)
{
    if (depth >= LIMIT_TYPE_DEPTH)
        return refuse(parser, "its collections nest too deeply");
    struct header header = {.shape = POINT, .dimensions = XYZM};
    while (!shapes[header.shape].name || !accept(parser, shapes[header.shape].name))
        if (++header.shape == SHAPE_COUNT)
            return refuse(parser, "it is not well-known text, such as POINT (30 10)");
    while (header.dimensions != XY && !accept(parser, dimensions[header.dimensions].tag))
        header.dimensions--;
    add_header(parser->out, header);
    return parse_body(parser, header, depth);
}

const char *geometry_parse(struct buffer *out, struct slice text)
{
    struct parser parser = {text.data ? text : SLICE(""), out, NULL};
    if (parse_named(&parser, 0) && peek(&parser).size)
        return "more text follows its end";
    return parser.problem;
}
