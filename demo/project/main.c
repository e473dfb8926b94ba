/* journal COUNT: append that many records, and print the journal's digest. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "journal.h"

static struct page page;
static struct record record;

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: journal COUNT\n", stderr);
        return 2;
    }
    uint32_t count = atoi(argv[1]);

    page_reset(&page);
    for (uint32_t number = 0; number < count; number++) {
        record_fill(&record, number);
        record_seal(&record);
        page_append(&page, &record);
    }
    printf("%016" PRIx64 "\n", page.digest);
    return 0;
}
