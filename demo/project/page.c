/* Pack records into pages. A full page is dropped, but for its digest. */
#include <string.h>

#include "journal.h"

void page_reset(struct page *page)
{
    page->used = 0;
}

/*
 * The digest runs on from page to page, so that the last one vouches
 * for the whole journal.
 */
static void page_note(struct page *page, const struct record *record)
{
    page->digest = page->digest * 31 + record->checksum + record->guard;
}

/* A record never spans two pages. */
void page_append(struct page *page, const struct record *record)
{
    size_t bytes = record_bytes(record);

    if (page->used + bytes > PAGE_BYTES)
        page_reset(page);
    memcpy(page->bytes + page->used, record, bytes);
    page->used += bytes;
    page_note(page, record);
}
