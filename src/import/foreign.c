#include "import/foreign.h"

#include "import/io/reader.h"

#define MAGIC(bytes) .magic = {bytes, sizeof(bytes) - 1}
#define PPROF "pprof -proto PROGRAM FILE | tprof -"

enum { FIRST_LINES = 40 };

/* clang-format off */
static const struct foreign_format formats[] = {
    {"macOS sample", "stackcollapse-sample.awk FILE | tprof -", true, .lines = {"Analysis of sampling "}},
    {"macOS sample", "stackcollapse-sample.awk FILE | tprof -", true, .lines = {"Call graph:", "* Thread_"}},
    {"macOS spindump", "sample PID | stackcollapse-sample.awk | tprof -", false, .lines = {"Date/Time: ", "Steps: "}},
    {"Instruments", "stackcollapse-instruments.pl FILE | tprof -", true, .lines = {"*Self Weight\t"}},
    {"GHC .prof", "inferno-collapse-ghcprof FILE | tprof -", true, .lines = {"*Time and Allocation Profiling Report"}},
    {"GHC .prof", "inferno-collapse-ghcprof FILE | tprof -", true, .lines = {"COST CENTRE "}},
    {"gperftools", PPROF, true, MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0")},
    {"gperftools", PPROF, true, MAGIC("\0\0\0\0\3\0\0\0\0\0\0\0")},
    {"gperftools / Go debug=1", PPROF, true, .lines = {"heap profile: "}},
    {"gperftools / Go debug=1", PPROF, true, .lines = {"--- contention"}},
    {"gperftools", PPROF, true, .lines = {"--- threadz "}},
    {"gperftools", PPROF, true, .lines = {"--- heapz "}},
    {"gperftools", PPROF, true, .lines = {"--- symbol", "binary="}},
    {"Go debug=1", PPROF, true, .lines = {"--- mutex:"}},
    {"jemalloc", "jeprof --collapsed PROGRAM FILE | tprof -", true, .lines = {"heap_v2/"}},
    {"pprof -raw", "stackcollapse-go.pl FILE | tprof -", true, .lines = {"PeriodType: ", "Samples:"}},
    {"pprof -text", "pprof -proto PROFILE | tprof -", false, .lines = {"*flat  flat%"}},
    {"pprof -text", "pprof -proto PROFILE | tprof -", false, .lines = {"Total: ", "*% "}},
    {"pprof -traces", "pprof -proto PROFILE | tprof -", false, .lines = {"Type: ", "-----------+-"}},
    {"Go trace", "go tool trace -pprof=sched FILE | tprof -", true, .lines = {"go 1.", "* trace"}},
    {"gprof", "tprof -- PROGRAM", false, MAGIC("gmon\1\0\0\0")},
    {"gprof", "tprof -- PROGRAM", false, .lines = {"Flat profile:"}},
    {"Massif", "heaptrack PROGRAM", false, .lines = {"desc: ", "time_unit: "}},
    {"callgrind_annotate", "tprof callgrind.out.PID", false, .lines = {"Profile data file '"}},
    {"perf report", "tprof perf.data", false, .lines = {"# Samples: ", "# Overhead"}},
    {"perf report", "tprof perf.data", false, .lines = {"# Samples: ", "# Children"}},
    {"perf stat", "perf record -g PROGRAM", false, .lines = {"Performance counter stats for "}},
    {"simpleperf report-sample", "report_sample.py -i perf.data | tprof -", false, MAGIC("SIMPLEPERF")},
    {"trace-cmd", "trace-cmd report -i FILE | tprof -", true, MAGIC("\x17\x08\x44tracing")},
    {"atrace -z", "tail -c +8 FILE | pigz -dz | tprof -", true, MAGIC("TRACE:\nx\x9c")},
    {"bpftrace -f json", "bpftrace -f text PROGRAM", false, .lines = {"{\"type\": \"attached_probes\""}},
    {"SystemTap", "stackcollapse-stap.pl FILE | tprof -", true, .lines = {"0x", "*[kernel]"}},
    {".NET nettrace", "dotnet-trace convert --format speedscope FILE", true, MAGIC("Nettrace")},
    {"Gecko", "samply load FILE", false, .lines = {"*\"frameTable\":{\"schema\""}},
    {"V8 log", "node --cpu-prof PROGRAM", false, .lines = {"v8-version,"}},
    {"V8 heap snapshot", "node --heap-prof PROGRAM", false, .lines = {"{\"snapshot\":{\"meta\":"}},
    {"cProfile text", "python3 -m cProfile -o FILE PROGRAM", false, .lines = {"* function calls ", "ncalls  tottime"}},
    {"Memray", "memray transform speedscope FILE", true, MAGIC("memray\0")},
    {"NYTProf", "nytprofcalls FILE | tprof -", true, .lines = {"NYTProf "}},
    {"Xdebug trace", "stackcollapse-xdebug.php FILE | tprof -", true, .lines = {"TRACE START ["}},
    {"VTune", "stackcollapse-vtune.pl FILE | tprof -", true, .lines = {"Function Stack,"}},
    {"jfr print", "tprof RECORDING.jfr", false, .lines = {"jdk.", "startTime = "}},
    {"async-profiler text", "asprof -o collapsed PID", false, .lines = {"--- Execution profile ---"}},
    {"async-profiler HTML", "jfrconv -o collapsed FILE", true, .lines = {"<!DOCTYPE html>", "*#canvas {"}},
    {"jcmd -format=json", "jcmd PID Thread.dump_to_file -format=plain FILE", false, .lines = {"*\"threadDump\":", "*\"threadContainers\":"}},
    {"Java HPROF", "jcmd PID JFR.start", false, MAGIC("JAVA PROFILE ")},
    {"bzip2", "bzip2 -dc FILE | tprof -", true, MAGIC("BZh91AY&SY")},
    {"LZ4", "lz4 -dc FILE | tprof -", true, MAGIC("\x04\x22\x4d\x18")},
    {"zip", "unzip -p FILE | tprof -", true, MAGIC("PK\3\4")},
};
/* clang-format on */

static bool has_line(struct span head, const char *start)
{
    struct span line;

    for (unsigned i = 0; i < FIRST_LINES && reader_take_line(&head, &line); i++)
        if (start[0] == '*' ? span_find(line, start + 1) != NULL
                            : span_starts_with(span_trim_start(line), start))
            return true;
    return false;
}

static bool matches(const struct foreign_format *format, struct span head)
{
    if (format->magic.length > 0)
        return span_equal(span_head(head, format->magic.length), format->magic);
    return has_line(head, format->lines[0]) &&
           (!format->lines[1] || has_line(head, format->lines[1]));
}

const struct foreign_format *foreign_detect(struct span head)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (matches(&formats[i], head))
            return &formats[i];
    return NULL;
}
