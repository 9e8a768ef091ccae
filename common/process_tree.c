#include "common/process_tree.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "common/file.h"
#include "common/strlist.h"
#include "common/text.h"

/* Appends the names in a directory of /proc that are process or thread IDs. This avoids glob(3),
 * which would link the static node program against NSS. */
static void list_pids(const char *path, struct strlist *pids)
{
    DIR *dir = opendir(path);
    unsigned long pid;

    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (text_to_number(entry->d_name, 1, INT_MAX, &pid))
            strlist_add(pids, entry->d_name);
    (void)closedir(dir);
}

/* Each process is stopped while its children are listed, or it could
 * start another meanwhile. A process may end at any moment, so failures are expected. */
void process_tree_signal(pid_t pid, int signal_number)
{
    char *tasks = xasprintf("/proc/%d/task", (int)pid);
    struct strlist threads = { 0 }, children = { 0 };
    unsigned long child;

    (void)kill(pid, SIGSTOP);
    list_pids(tasks, &threads);
    FOR_EACH (thread, &threads) {
        struct error has_ended;
        char *path = xasprintf("%s/%s/children", tasks, *thread);
        char *line = file_read_line(path, &has_ended);

        strlist_split(&children, line, " ");
        free(line);
        free(path);
    }
    FOR_EACH (text, &children)
        if (text_to_number(*text, 2, INT_MAX, &child))
            process_tree_signal((pid_t)child, signal_number);
    (void)kill(pid, signal_number);
    (void)kill(pid, SIGCONT);
    strlist_free(&children);
    strlist_free(&threads);
    free(tasks);
}

void process_session_signal(int signal_number)
{
    struct strlist pids = { 0 };

    list_pids("/proc", &pids);
    FOR_EACH (text, &pids) {
        pid_t pid = (pid_t)strtol(*text, NULL, 10);

        if (pid != getpid() && getsid(pid) == getpid())
            (void)kill(pid, signal_number);
    }
    strlist_free(&pids);
}
