#include "tests/unit/readers/reading.h"

#define BANK                                                                                                           \
    "layouts: {header: {prefix: H, fields: {batch: {width: 2}}}, detail: {prefix: D, fields: {n: {width: 3, type: "    \
    "int}}},"                                                                                                          \
    "trailer: {prefix: T, fields: {total: {width: 4, type: int}}}}"

#define ORDERS                                                                                                         \
    "layouts: {order: {prefix: O, role: first, fields: [id]}, note: {prefix: N, role: middle, if_missing: ok, "        \
    "fields: [note]},"                                                                                                 \
    "items: {prefix: I, role: middle, repeats: true, fields: {sku: text, price: decimal}}"

Test(read_layouts, a_detail_has_the_fields_of_its_header_and_trailers_add_up) {
    EXPECT_READ("fixed", BANK, "Haa\nD  1\nD  x\nT   1\n\nHbb\nD  2\nX\nT   2\n",
                "n|header.batch\n2: 1|aa\n3! n: *\n7: 2|bb\n8! \"X\" starts with the prefix of no "
                "layout*\nheader.batch=bb\ntrailer.total=3\n");
    EXPECT_READ("fixed", "record_length: 5, " BANK, "Haa  D  1 D  2 T   3\n",
                "n|header.batch\n2: 1|aa\n3: 2|aa\nheader.batch=aa\ntrailer.total=3\n");
    EXPECT_READ("fixed", BANK, "Haa\nT   0", "n|header.batch\nheader.batch=aa\ntrailer.total=0\n");
}

Test(read_layouts, the_trailers_of_several_files_add_up) {
    test_file("1.txt", TEXT("Haa\nD  1\nT   1\n"));
    test_file("2.txt", TEXT("Hbb\nD  2\nD  3\nT   5\n"));
    EXPECT_TRANSCRIPT(read_every_way("{fixed: '*.txt', " BANK "}"),
                      "n|header.batch\n2: 1|aa\n2: 2|bb\n3: 3|bb\nheader.batch=bb\ntrailer.total=6\n");
}

Test(read_layouts, a_missing_or_bad_header_or_trailer_fails_the_step) {
    EXPECT_READ("fixed", BANK, "Haa\nD  1\n", "n|header.batch\n2: 1|aa\nerror: in ends without a \"trailer\" line*\n");
    EXPECT_READ("fixed", BANK, "Haa\nT   0\nD  1\n",
                "n|header.batch\n3: 1|aa\nerror: in ends without a \"trailer\" line*\n");
    EXPECT_READ("fixed", BANK, "D  1\nT   1\n",
                "n|header.batch\nerror: in:1: no \"header\" line comes before this record*\n");
    EXPECT_READ("fixed", BANK, "Haa\nD  1\nT   x\n", "n|header.batch\n2: 1|aa\nerror: in:3: trailer.total: *\n");
    EXPECT_READ("fixed", BANK, "", "n|header.batch\nerror: in ends without*\n");
}

Test(read_layouts, several_kinds_of_record_share_fields_and_say_which_they_are) {
    EXPECT_READ("csv",
                "layouts: {person: {prefix: P, fields: [id, name]}, payment: {prefix: PAY, fields: {id: text, sum: "
                "int}}, note: {prefix: N, role: ignore}}",
                "P;1;\"a\nb\"\nN;x\n;;\n\"PAY\";1;5\nP;2\n",
                "id|name|sum|layout\n1: 1|a\nb|~|person\n5: 1|~|5|payment\n6! too few fields (2, expected 3)*\n");
    EXPECT_READ(
        "fixed",
        "layouts: {a: {prefix: '1', prefix_at: 2, fields: {x: {at: 1}}}, b: {fields: {y: {at: 1-2}}}}, others: ignore",
        "é1\nq2\n", "x|y|layout\n1: é|~|a\n2: ~|q2|b\n");
}

Test(read_layouts, a_header_ends_the_headers_listed_after_it) {
    EXPECT_READ("csv",
                "layouts: {order: {prefix: O, role: header, fields: [id]}, ship: {prefix: S, role: header, if_missing: "
                "ok, fields: [town]}, item: {prefix: I, fields: [sku]}}",
                "O,1\nS,Graz\nI,a\nO,2\nI,b\n",
                "sku|order.id|ship.town\n3: a|1|Graz\n5: b|2|~\norder.id=2\nship.town=Graz\n");
}

Test(read_layouts, the_lines_of_a_record_become_one) {
    EXPECT_READ("csv", ORDERS "}", "O,1\nI,a,1.50\nN,x\nI,b,2\n\nO,2\nI,c,\n",
                "id|note|items\n1: 1|x|[{\"sku\":\"a\",\"price\":1.50},{\"sku\":\"b\",\"price\":2}]\n6: "
                "2|~|[{\"sku\":\"c\",\"price\":null}]\n");
}

Test(read_layouts, a_record_with_a_missing_bad_or_doubled_line_is_rejected_once) {
    EXPECT_READ(
        "csv", ORDERS ", end: {prefix: END, role: last}}",
        "I,z,1\nO,1\nI,a,x\nI,b,y\nEND\nO,2\nI,a,1\nO,3\nEND\nO,4\nN,x\nN,y\nI,a,1\nEND\nO,5\nI,a,1\nEND\nO,6\nI,a,1",
        "id|note|items\n1! *first line is missing\n2! price: *\n6! the record has no \"end\" line*\n8! the record has "
        "no \"items\" line*\n"
        "10! \"N,y\" is the second such line*\n15: 5|~|[{\"sku\":\"a\",\"price\":1}]\n18! the record has no \"end\" "
        "line*\n");
}

Test(read_layouts, lines_without_a_prefix_are_the_readers_own_records) {
    EXPECT_READ("csv",
                "fields: {sum: int}, layouts: {header: {prefix: H, fields: {day: date}}, trailer: {prefix: TOTAL, "
                "fields: {sum: int}}}",
                "H,2024-03-01,\nname,sum,note\nHal,1,\nTom,2,x\nTOTAL,3,\n",
                "name|sum|note|header.day\n3: Hal|1|~|2024-03-01\n4: "
                "Tom|2|x|2024-03-01\nheader.day=2024-03-01\ntrailer.sum=3\n");
    EXPECT_READ("csv", "header: false, fields: [a, b], layouts: {trailer: {prefix: END}}", "1|2\nEND\n",
                "a|b\n1: 1|2\n");
    EXPECT_READ("fixed", "fields: {a: {at: 1-2}}, layouts: {trailer: {prefix: '99', fields: {n: {at: 3, type: int}}}}",
                "12\n991\n", "a\n1: 12\ntrailer.n=1\n");
}

Test(read_layouts, layouts_that_contradict_each_other_are_refused) {
    EXPECT_READ("csv", "layouts: {a: {prefix: A, fields: [x]}, b: {prefix: A, fields: [y]}}", "",
                "error: *take the same lines*\n");
    EXPECT_READ("csv", "layouts: {a: {prefix: A, fields: [x]}, b: {prefix: B, fields: {x: int}}}", "",
                "error: *different types*\n");
    EXPECT_READ("csv", "layouts: {a: {prefix: A, role: middle, fields: [x]}}", "", "error: *role: first*\n");
    EXPECT_READ("csv", ORDERS ", more: {prefix: M, role: middle, fields: [id]}}", "",
                "error: *both have a field \"id\"*\n");
}
