/* railyard-extract - the private helper that reads the archive on its standard input. It exists so
 * that railyard itself need not load libarchive.
 *
 *     railyard-extract root|layer DIRECTORY   unpacks a tar file, which may be compressed
 *     railyard-extract media DIRECTORY        unpacks an ISO 9660 image
 *     railyard-extract print NAME             prints one file of such an image, if it is there */
#include <archive_entry.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "tools/extract/entries.h"

enum { BLOCK_BYTES = 1 << 20, TAR_RECORD_BYTES = 512 };

/* This is the decompressed data, from which the tar file is read. */
struct tar_stream {
    struct archive *decompressor;
    enum archive_kind kind;
    size_t bytes;
    bool has_ended, is_damaged;
};

static struct archive *reader_create(void)
{
    struct archive *archive = archive_read_new();

    if (!archive)
        out_of_memory();
    return archive;
}

/* libarchive converts names with iconv, which loads its modules on first use. They are loaded here
 * and kept, because later they would come from the archive's own files. */
static int confine(const char *dir, struct error *err)
{
    static const char *const charsets[] = { "UTF-8", "UTF-16BE" };

    for (size_t i = 0; i < ARRAY_LENGTH(charsets); i++)
        if ((intptr_t)iconv_open("ASCII", charsets[i]) == -1)
            return error_errno(err, "cannot convert names from %s", charsets[i]);
    umask(022);
    if (chroot(dir) < 0 || chdir("/") < 0)
        return error_errno(err, "cannot enter %s", dir);
    return 0;
}

/* libarchive does not check gzip's checksum, so gzip itself is used for a file that has no digest.
 */
static int open_decompressor(struct archive *stream, enum archive_kind kind, struct error *err)
{
    static const unsigned char gzip_magic[] = { 0x1f, 0x8b };
    struct archive_entry *whole;

    if ((kind == KIND_LAYER
             ? archive_read_support_filter_gzip(stream)
             : archive_read_support_filter_program_signature(stream, "gzip -d", gzip_magic,
                                                             sizeof(gzip_magic))) < ARCHIVE_WARN ||
        archive_read_support_filter_bzip2(stream) < ARCHIVE_WARN ||
        archive_read_support_filter_xz(stream) < ARCHIVE_WARN ||
        archive_read_support_filter_zstd(stream) < ARCHIVE_WARN ||
        archive_read_support_format_raw(stream) != ARCHIVE_OK ||
        archive_read_open_fd(stream, STDIN_FILENO, BLOCK_BYTES) != ARCHIVE_OK ||
        archive_read_next_header(stream, &whole) != ARCHIVE_OK)
        return entries_archive_error(stream, err);
    return 0;
}

/* umoci ends a layer in the middle of a record, so the rest of that record is supplied here. */
static la_ssize_t read_decompressed(struct archive *tar, void *context, const void **block)
{
    static const char zeros[TAR_RECORD_BYTES];
    struct tar_stream *stream = context;
    la_int64_t offset;
    size_t size = 0;
    const int status = stream->has_ended
                           ? ARCHIVE_EOF
                           : archive_read_data_block(stream->decompressor, block, &size, &offset);

    if (status != ARCHIVE_OK && status != ARCHIVE_EOF) {
        stream->is_damaged = true;
        archive_copy_error(tar, stream->decompressor);
        return -1;
    }
    if (status == ARCHIVE_EOF) {
        stream->has_ended = true;
        size = stream->kind == KIND_LAYER ? -stream->bytes % TAR_RECORD_BYTES : 0;
        *block = zeros;
    }
    stream->bytes += size;
    return (la_ssize_t)size;
}

/* A compressor's checksum follows the end of the tar file, so the stream is read to its own end. */
static int check_end(struct archive *tar, struct tar_stream *stream, struct error *err)
{
    const void *block;
    la_ssize_t size;

    if (archive_filter_bytes(tar, 0) - archive_read_header_position(tar) < TAR_RECORD_BYTES)
        return error_set(err, ERR_INPUT, "the archive is cut short: it has no end marker");
    while ((size = read_decompressed(tar, stream, &block)) > 0)
        continue;
    return size < 0 ? entries_archive_error(tar, err) : 0;
}

/* A layer's digest has shown that it is whole, and some tools write it without an end marker. */
static int unpack_tar(enum archive_kind kind, const char *dir, struct error *err)
{
    struct tar_stream stream = { .decompressor = reader_create(), .kind = kind };
    struct archive *tar = reader_create();
    int result = open_decompressor(stream.decompressor, kind, err);

    if (result == 0 &&
        (archive_read_support_format_tar(tar) != ARCHIVE_OK ||
         archive_read_open(tar, &stream, NULL, read_decompressed, NULL) != ARCHIVE_OK))
        result = entries_archive_error(tar, err);
    if (result < 0)
        error_format_prefix(err,
                            "it is not a tar file, plain or made with gzip, bzip2, xz or zstd");
    else if (confine(dir, err) < 0 || entries_write_all(tar, kind, err) < 0 ||
             (kind != KIND_LAYER && check_end(tar, &stream, err) < 0))
        result = -1;
    if (stream.is_damaged)
        error_format_prefix(err, "the compressed data is damaged or cut short");
    (void)archive_read_free(tar);
    (void)archive_read_free(stream.decompressor);
    return result;
}

static int print_member(struct archive *iso, const char *name, struct error *err)
{
    struct archive_entry *entry;
    int result;

    while ((result = entries_next(iso, &entry, err)) > 0)
        if (text_equal(archive_entry_pathname(entry), name))
            return archive_read_data_into_fd(iso, STDOUT_FILENO) == ARCHIVE_OK
                       ? 0
                       : entries_archive_error(iso, err);
    return result;
}

static int read_iso(bool prints, const char *operand, struct error *err)
{
    struct archive *iso = reader_create();
    int result;

    if (archive_read_support_format_iso9660(iso) != ARCHIVE_OK ||
        archive_read_open_filename(iso, NULL, BLOCK_BYTES) != ARCHIVE_OK) {
        (void)entries_archive_error(iso, err);
        result = error_prefix(err, "it is not an ISO 9660 image");
    } else if (prints) {
        result = print_member(iso, operand, err);
    } else {
        result = confine(operand, err) < 0 ? -1 : entries_write_all(iso, KIND_MEDIA, err);
    }
    (void)archive_read_free(iso);
    return result;
}

int main(int argc, char **argv)
{
    const char *verb = argc == 3 ? argv[1] : "";
    struct error err;
    int result;

    if (text_equal(verb, "root") || text_equal(verb, "layer"))
        result = unpack_tar(text_equal(verb, "root") ? KIND_ROOT : KIND_LAYER, argv[2], &err);
    else if (text_equal(verb, "media") || text_equal(verb, "print"))
        result = read_iso(text_equal(verb, "print"), argv[2], &err);
    else
        result = error_set(&err, ERR_USAGE, "railyard-extract is a private part of railyard");
    if (result < 0)
        fprintf(stderr, "%s\n", err.text);
    _exit(result < 0); /* At exit() a sanitizer would look for /proc, which is out of reach. */
}
