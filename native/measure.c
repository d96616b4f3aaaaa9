/* SHA-256, size, code points and strict UTF-8 validity of a stream of bytes, in one pass.
 *
 * Whether a byte may stand where it does depends only on the three bytes before it. So the
 * scans have no state and no branches, and a stream remembers just its last three bytes.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "measure.h"

enum {
    BEHIND = 3,   /* how far back a scan reads */
    BLOCK = 4096, /* hashed while the scan has it in cache; also keeps 8-bit counters in range */
};

typedef struct {
    uint64_t continuations; /* bytes 80..BF: every other byte starts a code point */
    bool invalid;
} tally;

struct rw_stream {
    void *hash;
    bool hash_failed;
    uint64_t size;
    uint8_t last[BEHIND];
    tally text;
};

bool rw_avx2;

/* ---- UTF-8. Each scan takes at most BLOCK bytes, and reads from at[-BEHIND]. ---- */

/* Table 3-7 of the Unicode standard, in a form that compilers turn into SSE2 or NEON. */
static void scan_portable(tally *text, const uint8_t *at, ptrdiff_t size)
{
    uint16_t continuations = 0;
    uint8_t wrong = 0;
    for (ptrdiff_t i = 0; i < size; i++) {
        uint8_t byte = at[i], before = at[i - 1];
        uint8_t continues = (byte & 0xC0) == 0x80;
        uint8_t must_continue = (before >= 0xC0) | (at[i - 2] >= 0xE0) | (at[i - 3] >= 0xF0);
        wrong |= continues ^ must_continue;
        wrong |= ((before & 0xFE) == 0xC0) | (before > 0xF4); /* never a first byte */
        wrong |= (before == 0xE0) & (byte < 0xA0);            /* overlong */
        wrong |= (before == 0xED) & (byte > 0x9F);            /* surrogate */
        wrong |= (before == 0xF0) & (byte < 0x90);            /* overlong */
        wrong |= (before == 0xF4) & (byte > 0x8F);            /* past U+10FFFF */
        continuations += continues;
    }
    text->continuations += continuations;
    text->invalid |= wrong != 0;
}

#ifdef __x86_64__
#include <immintrin.h>

/* The nibble-lookup method of Keiser and Lemire. Each bit names a kind of byte pair, and is set
 * in a table for the nibbles that such a pair can have: a pair is of that kind when all three
 * lookups agree. Every kind is an error, except that TAIL_TAIL is due in a long sequence. */
enum {
    LEAD_ALONE = 0x01, /* C0..FF, then no continuation */
    ASCII_TAIL = 0x02, /* 00..7F, then 80..BF */
    C0_TAIL = 0x04,    /* C0..C1, then 80..BF */
    E0_LOW = 0x08,     /* E0, then 80..9F */
    ED_HIGH = 0x10,    /* ED, then A0..BF */
    FX_8X = 0x20,      /* F0 or F5..FF, then 80..8F */
    FX_HIGH = 0x40,    /* F4..FF, then 90..BF */
    TAIL_TAIL = 0x80,  /* 80..BF, then 80..BF */
    ANY_LOW = LEAD_ALONE | ASCII_TAIL | TAIL_TAIL,
    PAST_F4 = ANY_LOW | FX_8X | FX_HIGH,
    ANY_TAIL = ASCII_TAIL | C0_TAIL | TAIL_TAIL,
};

static const uint8_t FIRST_HIGH[16] = {
    ASCII_TAIL, ASCII_TAIL, ASCII_TAIL, ASCII_TAIL, ASCII_TAIL, ASCII_TAIL, ASCII_TAIL, ASCII_TAIL,
    TAIL_TAIL, TAIL_TAIL, TAIL_TAIL, TAIL_TAIL,
    LEAD_ALONE | C0_TAIL, LEAD_ALONE, LEAD_ALONE | E0_LOW | ED_HIGH, LEAD_ALONE | FX_8X | FX_HIGH,
};
static const uint8_t FIRST_LOW[16] = {
    ANY_LOW | C0_TAIL | E0_LOW | FX_8X, ANY_LOW | C0_TAIL, ANY_LOW, ANY_LOW,
    ANY_LOW | FX_HIGH, PAST_F4, PAST_F4, PAST_F4,
    PAST_F4, PAST_F4, PAST_F4, PAST_F4,
    PAST_F4, PAST_F4 | ED_HIGH, PAST_F4, PAST_F4,
};
static const uint8_t SECOND_HIGH[16] = {
    LEAD_ALONE, LEAD_ALONE, LEAD_ALONE, LEAD_ALONE, LEAD_ALONE, LEAD_ALONE, LEAD_ALONE, LEAD_ALONE,
    ANY_TAIL | E0_LOW | FX_8X, ANY_TAIL | E0_LOW | FX_HIGH,
    ANY_TAIL | ED_HIGH | FX_HIGH, ANY_TAIL | ED_HIGH | FX_HIGH,
    LEAD_ALONE, LEAD_ALONE, LEAD_ALONE, LEAD_ALONE,
};

#define LOAD(at) _mm256_loadu_si256((const __m256i *)(at))
#define EACH(byte) _mm256_set1_epi8((char)(byte))
#define LOOK_UP(table, nibbles)                                                                 \
    _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(table))), \
                        (nibbles) & EACH(0x0F))

__attribute__((target("avx2"))) static void scan_avx2(tally *text, const uint8_t *at,
                                                      ptrdiff_t size)
{
    __m256i wrong = EACH(0), counts = EACH(0);
    for (; size >= 32; at += 32, size -= 32) {
        __m256i bytes = LOAD(at), before = LOAD(at - 1);
        __m256i kinds = LOOK_UP(FIRST_HIGH, _mm256_srli_epi16(before, 4)) &
                        LOOK_UP(FIRST_LOW, before) &
                        LOOK_UP(SECOND_HIGH, _mm256_srli_epi16(bytes, 4));
        /* The top bit survives these subtractions only from E0 and from F0 upwards. */
        __m256i due = _mm256_subs_epu8(LOAD(at - 2), EACH(0xE0 - 0x80)) |
                      _mm256_subs_epu8(LOAD(at - 3), EACH(0xF0 - 0x80));
        wrong |= kinds ^ (due & EACH(TAIL_TAIL));
        /* As signed bytes, exactly 80..BF are below C0. A true comparison is -1. */
        counts = _mm256_sub_epi8(counts, _mm256_cmpgt_epi8(EACH(0xC0), bytes));
    }
    __m256i sums = _mm256_sad_epu8(counts, EACH(0));
    text->continuations += (uint64_t)(sums[0] + sums[1] + sums[2] + sums[3]);
    text->invalid |= !_mm256_testz_si256(wrong, wrong);
    _mm256_zeroupper(); /* the SHA instructions that run next are SSE, and stall without it */
    scan_portable(text, at, size);
}
#endif

static void scan(tally *text, const uint8_t *at, size_t size)
{
    if (text->invalid)
        return;
#ifdef __x86_64__
    if (rw_avx2) {
        scan_avx2(text, at, (ptrdiff_t)size);
        return;
    }
#endif
    scan_portable(text, at, (ptrdiff_t)size);
}

/* Scan the first bytes of a chunk, whose look behind reaches into earlier chunks, and remember
 * its last ones. Returns how many were scanned. */
static size_t scan_seam(rw_stream *stream, const uint8_t *chunk, size_t size)
{
    uint8_t seam[2 * BEHIND];
    size_t head = size < BEHIND ? size : BEHIND;
    memcpy(seam, stream->last, BEHIND);
    memcpy(seam + BEHIND, chunk, head);
    scan_portable(&stream->text, seam + BEHIND, (ptrdiff_t)head);
    memcpy(stream->last, size < BEHIND ? seam + head : chunk + size - BEHIND, BEHIND);
    return head;
}

/* ---- SHA-256, from the libcrypto that Python's hashlib has loaded. ---- */

static struct {
    const void *sha256;
    void *(*create)(void);
    int (*init)(void *hash, const void *algorithm, void *engine);
    int (*update)(void *hash, const void *data, size_t size);
    int (*final)(void *hash, uint8_t *digest, unsigned *size);
    void (*destroy)(void *hash);
} evp;

bool rw_bind(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return false;
    /* OpenSSL 3 looks the algorithm up again for every hash, unless it is fetched. */
    const void *(*fetch)(void *, const char *, const char *) = dlsym(handle, "EVP_MD_fetch");
    const void *(*built_in)(void) = dlsym(handle, "EVP_sha256");
    evp.sha256 = fetch ? fetch(NULL, "SHA256", NULL) : built_in ? built_in() : NULL;
    evp.create = dlsym(handle, "EVP_MD_CTX_new");
    evp.init = dlsym(handle, "EVP_DigestInit_ex");
    evp.update = dlsym(handle, "EVP_DigestUpdate");
    evp.final = dlsym(handle, "EVP_DigestFinal_ex");
    evp.destroy = dlsym(handle, "EVP_MD_CTX_free");
#ifdef __x86_64__
    rw_avx2 = __builtin_cpu_supports("avx2");
#endif
    return evp.sha256 && evp.create && evp.init && evp.update && evp.final && evp.destroy;
}

/* ---- The stream. ---- */

rw_stream *rw_start(void)
{
    rw_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return NULL;
    stream->hash = evp.create();
    stream->hash_failed = !stream->hash || !evp.init(stream->hash, evp.sha256, NULL);
    return stream;
}

void rw_feed(rw_stream *stream, const char *data, size_t size)
{
    if (size == 0)
        return;
    const uint8_t *chunk = (const uint8_t *)data;
    size_t scanned = scan_seam(stream, chunk, size);
    for (size_t start = 0; start < size && !stream->hash_failed; start += BLOCK) {
        size_t end = size - start < BLOCK ? size : start + BLOCK;
        stream->hash_failed = !evp.update(stream->hash, chunk + start, end - start);
        scan(&stream->text, chunk + scanned, end - scanned);
        scanned = end;
    }
    stream->size += size;
}

rw_measure rw_finish(rw_stream *stream)
{
    rw_measure result = {.size = stream->size, .code_points = -1};
    scan_seam(stream, (const uint8_t *)"\n", 1); /* ASCII may only follow a whole character */
    if (!stream->text.invalid)
        result.code_points = (int64_t)(stream->size - stream->text.continuations);
    uint8_t digest[32];
    if (!stream->hash_failed && evp.final(stream->hash, digest, NULL)) {
        for (size_t i = 0; i < sizeof digest; i++) {
            result.sha256[2 * i] = "0123456789abcdef"[digest[i] >> 4];
            result.sha256[2 * i + 1] = "0123456789abcdef"[digest[i] & 0x0F];
        }
    }
    evp.destroy(stream->hash);
    free(stream);
    return result;
}
