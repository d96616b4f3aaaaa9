/* What Python may call. cffi reads this file too, so it holds no preprocessor lines. */

typedef struct rw_stream rw_stream;

typedef struct {
    char sha256[65];     /* lower-case hex; empty if libcrypto reported a failure */
    uint64_t size;
    int64_t code_points; /* -1 unless the bytes are strict UTF-8 */
} rw_measure;

/* Whether the AVX2 scan is used. rw_bind sets it; clearing it selects the portable scan. */
extern bool rw_avx2;

/* Find SHA-256 through a library that is already loaded. Must succeed before any other call. */
bool rw_bind(const char *library);

/* NULL when memory runs out. Every other result must reach rw_finish, which frees it. */
rw_stream *rw_start(void);
void rw_feed(rw_stream *stream, const char *data, size_t size);
rw_measure rw_finish(rw_stream *stream);
