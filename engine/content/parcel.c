#include "engine/content/parcel.h"

#include <string.h>

struct parcel {
    struct cargoes cargoes;
    struct cargo manifest;
    const struct cargo **by_digest; /* the cargoes and the manifest, sorted */
    unsigned holders;
};

static int compare_cargoes(const void *a, const void *b)
{
    const struct cargo *const *left = a, *const *right = b;

    return strcmp((*left)->item.digest.text, (*right)->item.digest.text);
}

struct parcel *parcel_create(struct cargoes *cargoes)
{
    struct parcel *parcel = xcalloc(1, sizeof(*parcel));

    *parcel = (struct parcel){ *cargoes, .holders = 1 };
    parcel->by_digest = xcalloc(cargoes->count + 1, sizeof(const struct cargo *));
    for (size_t i = 0; i < cargoes->count; i++) {
        manifest_encode(&(struct manifest){ &cargoes->items[i].item, 1 }, &parcel->manifest.bytes);
        parcel->by_digest[i] = &cargoes->items[i];
    }
    cargo_seal(&parcel->manifest);
    parcel->by_digest[cargoes->count] = &parcel->manifest;
    qsort(parcel->by_digest, cargoes->count + 1, sizeof(const struct cargo *), compare_cargoes);
    *cargoes = (struct cargoes){ 0 };
    return parcel;
}

struct parcel *parcel_hold(struct parcel *parcel)
{
    parcel->holders++;
    return parcel;
}

void parcel_release(struct parcel *parcel)
{
    if (!parcel || --parcel->holders)
        return;
    cargoes_free(&parcel->cargoes);
    cargo_free(&parcel->manifest);
    free(parcel->by_digest);
    free(parcel);
}

struct digest parcel_digest(const struct parcel *parcel)
{
    return parcel->manifest.item.digest;
}

const struct cargo *parcel_find(const struct parcel *parcel, const struct digest *digest)
{
    const struct cargo sought = { .item.digest = *digest }, *key = &sought;
    const struct cargo **found = parcel
                                     ? bsearch(&key, parcel->by_digest, parcel->cargoes.count + 1,
                                               sizeof(const struct cargo *), compare_cargoes)
                                     : NULL;

    return found ? *found : NULL;
}

const struct cargoes *parcel_cargoes(const struct parcel *parcel)
{
    return &parcel->cargoes;
}
