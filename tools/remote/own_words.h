/* own_words.h - replaces a node's own names and addresses in a text by placeholders, such as <node>
 * and <nicips.ib0>, so that --fold can show texts that differ only in those as one.
 *
 * Each placeholder stands for exactly one word of the node's definition, so the node's text can be
 * told from the result. */
#pragma once

#include "common/buffer.h"
#include "common/pairs.h"
#include "common/strlist.h"
#include "db/store/db.h"

/* Fills an empty map from placeholders to the node's words. If "db" is NULL, it holds only the
 * name. */
void own_words_read(struct db *db, const char *node, struct pairs *words);

/* Appends the text with placeholders to *general, and lists those that it uses. Returns false if it
 * would use none, or if the text has something that looks like one already. */
bool own_words_replace(const struct pairs *words, const struct buffer *text, struct buffer *general,
                       struct strlist *used);
