/* Make up records, and seal them with a checksum and a guard word. */
#include <string.h>

#include "journal.h"

static uint64_t mix(uint64_t sum, unsigned char byte)
{
    sum = (sum ^ byte) * 0x9e3779b97f4a7c15u;
    sum = (sum ^ sum >> 29) * 0xd6e8feb86659fd93u;
    return sum ^ sum >> 32;
}

static uint32_t roll(uint32_t guard, unsigned char byte)
{
    return (guard << 5 | guard >> 27) + byte;
}

/* Lengths vary a little, as those of rows do. */
void record_fill(struct record *record, uint32_t number)
{
    record->length = 512 + number % 8 * 16;
    memset(record->payload, number & 0xff, record->length);
    memcpy(record->payload, &number, sizeof number);
}

/*
 * The checksum finds damage on the disk. The guard word is weaker, and
 * is what a reader compares before it trusts the length.
 */
void record_seal(struct record *record)
{
    uint64_t checksum = record->length;
    uint32_t guard = 0;

    for (uint32_t i = 0; i < record->length; i++) {
        checksum = mix(checksum, record->payload[i]);
        guard = roll(guard, record->payload[i]);
    }
    record->checksum = checksum;
    record->guard = guard;
}

/*
 * What the record takes up on a page: its header, and as much of the
 * payload as is in use.
 */
size_t record_bytes(const struct record *record)
{
    return 16 + record->length;
}
