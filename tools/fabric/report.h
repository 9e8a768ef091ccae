/* report.h - shows a survey of the fabrics as text, as JSON or as a web page. */
#pragma once

#include "common/json.h"
#include "engine/fabric/survey.h"

/* Each of these appends to a buffer. The text is safe to write to a terminal. */
void fabric_report_text(const struct survey *survey, struct buffer *text);
void fabric_report_json(const struct survey *survey, struct buffer *lines);
int fabric_report_page(const struct survey *survey, struct buffer *page, struct error *err);

/* The page holds the same objects as the JSON lines. */
json_t *fabric_summary_json(const struct survey *survey, const struct fabric *fabric) NEVER_NULL;
json_t *fabric_finding_json(const struct fabric_finding *finding) NEVER_NULL;
json_t *fabric_guid_json(uint64_t guid);
