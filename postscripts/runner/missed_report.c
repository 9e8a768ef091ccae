#include "postscripts/runner/missed_report.h"

#include "common/wire/job.h"

/* Each Bourne shell, and sudo, names a missing command like this. */
static const char sign[] = ": railyard-changed: ";

/* Before its end, the sign has its first byte only once more, as the last but one. So a mismatch
 * can only begin a new match with the same byte. */
void missed_report_scan(struct missed_report *missed, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length && sign[missed->matched]; i++)
        missed->matched =
            bytes[i] == sign[missed->matched] ? missed->matched + 1 : bytes[i] == *sign;
}

bool missed_report_found(const struct missed_report *missed, struct error *err)
{
    if (sign[missed->matched])
        return false;
    error_format(err, ERR_INPUT,
                 "it did not find railyard-changed; keep " JOB_TREE
                 " on its PATH, or call " JOB_TREE "/railyard-changed");
    return true;
}
