#include <stddef.h>
#include <stdint.h>

#define PAGE_BYTES 8192
#define MAX_PAYLOAD 640

struct record {
    uint32_t length;
    uint32_t guard;
    uint64_t checksum;
    unsigned char payload[MAX_PAYLOAD];
};

struct page {
    size_t used;
    uint64_t digest;
    unsigned char bytes[PAGE_BYTES];
};

void record_fill(struct record *record, uint32_t number);
void record_seal(struct record *record);
size_t record_bytes(const struct record *record);

void page_reset(struct page *page);
void page_append(struct page *page, const struct record *record);
