#include "cli/process_list.h"

#include "base/command_line.h"
#include "base/i18n.h"
#include "base/map.h"
#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "sampler/proc/procfs.h"
#include "tui/footer.h"
#include "tui/overlay.h"
#include "tui/terminal.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first figures come soon, and are rough. */
#define FIRST_PERIOD (300 * NS_PER_MS)
#define PERIOD NS_PER_SECOND

enum { PID_WIDTH = 7, USER_WIDTH = 9, CPU_WIDTH = 7, MEMORY_WIDTH = 9, LONGEST_COMMAND = 1024 };
enum { HEADING_ROWS = 2, FOOTER_ROWS = 1 };

struct entry {
    pid_t pid;
    uid_t user;
    int64_t started, cpu_time, resident;
    double percent; /* of one core since the last reading; negative before the second one */
    char *name, *command;
};

struct process_list {
    struct display display;
    ARRAY(struct entry) entries; /* the busiest first */
    int64_t read_at;
    struct map user_rows; /* by uid, into `users` */
    ARRAY(char *) users;

    struct pattern *search;
    struct prompt prompt;
    struct history history;
    bool is_searching;

    struct index_list rows; /* the entries that match */
    uint32_t cursor, top;
    pid_t followed; /* once the user has moved the cursor, it keeps to this process */
};

/* Reading */

static char *read_command(pid_t pid, const struct task_stat *stat)
{
    struct buffer words = {0}, line = {0}, valid = {0};

    procfs_load((struct task_id){pid, pid}, "cmdline", &words);
    command_line_add(&line, span_head(buffer_span(&words), LONGEST_COMMAND), COMMAND_LINE_WHOLE);
    if (line.length == 0)
        buffer_printf(&line, "[%s]", stat->name);
    text_add_valid(&valid, buffer_span(&line));
    buffer_free(&words);
    buffer_free(&line);
    return valid.data;
}

/* The process's own stat file has the time of all its threads. */
static bool read_entry(pid_t pid, struct entry *entry)
{
    char *folder = memory_format("/proc/%d", pid), *path = memory_format("%s/stat", folder);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct task_stat task;
    struct stat owner;
    struct buffer name = {0};
    const bool found = descriptor >= 0 && stat(folder, &owner) == 0 &&
                       procfs_stat((struct task_id){pid, pid}, descriptor, &task) &&
                       (!procfs_has_ended(&task) || procfs_count_threads(pid) > 1);

    if (found) {
        text_add_valid(&name, span_of(task.name));
        *entry = (struct entry){pid,
                                owner.st_uid,
                                task.started,
                                task.user + task.system,
                                task.resident,
                                -1,
                                memory_string(buffer_text(&name)),
                                read_command(pid, &task)};
    }
    if (descriptor >= 0)
        close(descriptor);
    buffer_free(&name);
    free(folder);
    free(path);
    return found;
}

static int compare_entries(const void *left, const void *right, void *context)
{
    const struct entry *a = left, *b = right;

    (void)context;
    if (a->percent != b->percent)
        return COMPARE(b->percent, a->percent);
    return a->cpu_time != b->cpu_time ? COMPARE(b->cpu_time, a->cpu_time) : COMPARE(a->pid, b->pid);
}

static void free_entries(struct entry *entries, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        free(entries[i].name);
        free(entries[i].command);
    }
    free(entries);
}

static void read_entries(struct process_list *list)
{
    struct entry *old = list->entries.items;
    const uint32_t old_count = list->entries.count;
    const int64_t now = units_now();
    struct procfs_entries processes = {0};
    struct map old_row = {0};

    for (uint32_t row = 0; row < old_count; row++)
        *map_slot(&old_row, (uint32_t)old[row].pid) = row;
    memset(&list->entries, 0, sizeof list->entries);
    procfs_list_processes(&processes);
    for (uint32_t i = 0; i < processes.count; i++) {
        struct entry entry;
        if (processes.items[i].id == getpid() || !read_entry(processes.items[i].id, &entry))
            continue;

        const uint32_t row = map_get(&old_row, (uint32_t)entry.pid);
        const int64_t before =
            row < old_count && old[row].started == entry.started ? old[row].cpu_time : 0;
        if (list->read_at)
            entry.percent =
                100.0 * (double)(entry.cpu_time - before) / (double)(now - list->read_at);
        ARRAY_PUSH(&list->entries, entry);
    }
    ARRAY_SORT(&list->entries, compare_entries, NULL);
    list->read_at = now;
    free_entries(old, old_count);
    ARRAY_FREE(&processes);
    map_free(&old_row);
}

static const char *user_name(struct process_list *list, uid_t user)
{
    uint32_t *row = map_slot(&list->user_rows, user);

    if (*row == NO_INDEX) {
        const struct passwd *known = getpwuid(user);
        *row = list->users.count;
        ARRAY_PUSH(&list->users, memory_string(known ? known->pw_name : units_exact(user, 0).text));
    }
    return list->users.items[*row];
}

/* Rows */

static bool matches(struct process_list *list, const struct entry *entry)
{
    return !list->search || pattern_find(list->search, span_of(entry->command)) == MATCH_YES ||
           pattern_find(list->search, span_of(entry->name)) == MATCH_YES ||
           pattern_match_whole(list->search, span_of(user_name(list, entry->user))) == MATCH_YES ||
           pattern_match_whole(list->search, span_of(units_exact(entry->pid, 0).text)) == MATCH_YES;
}

static const struct entry *entry_at(const struct process_list *list, uint32_t row)
{
    return &list->entries.items[list->rows.items[row]];
}

static void choose_rows(struct process_list *list)
{
    list->rows.count = list->cursor = 0;
    for (uint32_t i = 0; i < list->entries.count; i++) {
        if (!matches(list, &list->entries.items[i]))
            continue;
        if (list->entries.items[i].pid == list->followed)
            list->cursor = list->rows.count;
        ARRAY_PUSH(&list->rows, i);
    }
}

static uint32_t list_height(void)
{
    return MAX(terminal_rows(), HEADING_ROWS + FOOTER_ROWS + 1) - HEADING_ROWS - FOOTER_ROWS;
}

static void move_cursor(struct process_list *list, int64_t rows)
{
    if (list->rows.count == 0)
        return;
    list->cursor = (uint32_t)MAX(MIN(list->cursor + rows, list->rows.count - 1), 0);
    list->followed = entry_at(list, list->cursor)->pid;
}

/* Drawing */

static void add_cells(struct line *line, enum ink ink, const char *const cells[static 4])
{
    line_add_right(line, ink, cells[0], PID_WIDTH);
    line_add(line, ink, " ");
    line_add_left(line, ink, cells[1], USER_WIDTH);
    line_add_right(line, ink, cells[2], CPU_WIDTH);
    line_add_right(line, ink, cells[3], MEMORY_WIDTH);
    line_add(line, ink, "  ");
}

/* Another user's process is dim, since only root may sample it. */
static void draw_entry(struct process_list *list, const struct entry *entry, struct line *line)
{
    const enum ink ink = geteuid() == 0 || entry->user == geteuid() ? INK_PLAIN : INK_DIM;
    const struct figure pid = units_exact(entry->pid, 0),
                        memory = units_bytes((double)entry->resident);
    char cpu[32] = "";

    if (entry->percent >= 0)
        snprintf(cpu, sizeof cpu, "%.1f%%", entry->percent);
    add_cells(line, ink,
              (const char *[]){pid.text, user_name(list, entry->user), cpu, memory.text});
    line_add_cut(line, ink, span_of(entry->command), line_room(line),
                 display_glyph(&list->display, GLYPH_ELLIPSIS));
    line_pad(line, line->selected ? line->limit : 0);
}

static void draw_title(const struct process_list *list, struct line *line)
{
    line_add(line, INK_TITLE, "tprof  ");
    line_add(line, INK_BOLD, _("Choose a process"));
    line_add(line, INK_PLAIN, "  ");
    if (list->search)
        line_printf(line, INK_DIM, _("%u of %u match %s"), list->rows.count, list->entries.count,
                    pattern_source(list->search));
    else
        line_add(line, INK_DIM, _("or see tprof --help for files and commands"));
}

static void put_line(unsigned row, struct line *line)
{
    terminal_draw(row, line);
    line_clear(line);
    line->selected = false;
}

static void draw(struct process_list *list)
{
    struct line line = {.limit = terminal_columns(), .ascii = list->display.ascii};
    const uint32_t height = list_height();
    int caret = -1;

    list->top = MAX(MIN(list->top, list->cursor), MAX(list->cursor + 1, height) - height);
    terminal_clear();
    draw_title(list, &line);
    put_line(0, &line);
    add_cells(&line, INK_DIM, (const char *[]){_("pid"), _("user"), _("cpu"), _("memory")});
    line_add(&line, INK_DIM, _("command"));
    put_line(1, &line);
    for (uint32_t row = list->top; row < list->rows.count && row < list->top + height; row++) {
        line.selected = row == list->cursor;
        draw_entry(list, entry_at(list, row), &line);
        put_line(HEADING_ROWS + row - list->top, &line);
    }
    if (list->is_searching)
        caret = (int)prompt_draw(&list->prompt, &line);
    else
        footer_add_hints(&line, _("Enter attach  n all of this name  a all  / search  q quit"),
                         line.limit);
    put_line(HEADING_ROWS + height, &line);
    terminal_show(caret);
    line_free(&line);
}

/* Keys */

/* A pattern that is still half typed leaves the last whole one in force. */
static void set_search(struct process_list *list, const char *text)
{
    struct pattern *pattern = *text ? pattern_new(text, &(struct error){0}) : NULL;

    if (*text && !pattern)
        return;
    pattern_release(list->search);
    list->search = pattern;
    list->followed = 0;
    list->top = 0;
    choose_rows(list);
}

/* The rows by which a key moves the cursor. While there is a prompt, letters are text. */
static int64_t step_of(const struct process_list *list, struct key key)
{
    const uint32_t height = list_height();
    const bool is_no_edit =
        key.code >= KEY_CODE_UP && key.code != KEY_CODE_HOME && key.code != KEY_CODE_END;

    if (key.code == KEY_CODE_CLICK && key.row >= HEADING_ROWS && key.row < HEADING_ROWS + height)
        return (int64_t)list->top + key.row - HEADING_ROWS - list->cursor;
    return !list->is_searching || is_no_edit ? overlay_rows_for_key(key.code, height) : 0;
}

static void press_in_prompt(struct process_list *list, int code)
{
    const enum prompt_result result = prompt_press(&list->prompt, code);

    list->is_searching = result != PROMPT_CANCELLED;
    if (result != PROMPT_MOVED)
        set_search(list, list->is_searching ? buffer_text(&list->prompt.text) : "");
}

/* False once the user has chosen or left. */
static bool press(struct process_list *list, struct key key, struct process_selection *selection)
{
    const struct entry *entry = list->rows.count ? entry_at(list, list->cursor) : NULL;
    const int64_t step = step_of(list, key);

    if (step) {
        move_cursor(list, step);
    } else if (key.code == KEY_CODE_ENTER) {
        if (entry)
            ARRAY_PUSH(&selection->pids, entry->pid);
    } else if (key.code == KEY_CODE_RESIZE || key.code == CONTROL('l')) {
        terminal_repaint();
    } else if (list->is_searching) {
        press_in_prompt(list, key.code);
    } else if (key.code == '/') {
        list->is_searching = true;
        prompt_start(&list->prompt, "/", "", &list->history);
    } else if (key.code == 'n' && entry) {
        ARRAY_PUSH(&selection->names, memory_string(entry->name));
    } else if (key.code == 'a') {
        selection->all = true;
    } else if (key.code == 'q') {
        return false;
    }
    return selection_is_empty(selection);
}

static void run(struct process_list *list, struct process_selection *selection)
{
    for (int64_t due = 0;;) {
        if (units_now() >= due) {
            const bool is_first = list->read_at == 0;
            read_entries(list);
            choose_rows(list);
            due = units_now() + (is_first ? FIRST_PERIOD : PERIOD);
        }
        draw(list);
        if (terminal_wait(-1, MAX(due - units_now(), 0)) == WAKE_END)
            return;
        for (struct key key; terminal_take_key(&key);)
            if (!press(list, key, selection))
                return;
    }
}

bool process_list_choose(struct display display, struct process_selection *selection,
                         struct error *error)
{
    struct process_list list = {.display = display};

    if (!terminal_open(&list.display, error))
        return false;
    run(&list, selection);
    terminal_close();

    free_entries(list.entries.items, list.entries.count);
    for (uint32_t i = 0; i < list.users.count; i++)
        free(list.users.items[i]);
    ARRAY_FREE(&list.users);
    ARRAY_FREE(&list.rows);
    map_free(&list.user_rows);
    pattern_release(list.search);
    prompt_free(&list.prompt);
    history_free(&list.history);
    return true;
}
