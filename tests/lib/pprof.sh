# shellcheck shell=bash
# Small pprof files, put together field by field. The functions print hexadecimal; see unhex.

varint() {
    local value=$1
    while ((value < 0 || value > 127)); do
        printf '%02x' $((value & 127 | 128))
        value=$((value >> 7 & (1 << 57) - 1))
    done
    printf '%02x' "$value"
}

# number FIELD VALUE
number() { varint $(($1 << 3)) && varint "$2"; }

# message FIELD HEX...
message() {
    local IFS=
    local body="${*:2}"
    varint $(($1 << 3 | 2)) && varint $((${#body} / 2)) && printf '%s' "$body"
}

# numbers FIELD VALUE...: a message whose fields 1, 2... have these values.
numbers() {
    local value field=0
    message "$1" "$(for value in "${@:2}"; do number $((++field)) "$value"; done)"
}

# packed FIELD 'VALUE...'
packed() {
    local value
    message "$1" "$(for value in $2; do varint "$value"; done)"
}

# string_table TEXT...: they get the indexes 1, 2...
string_table() {
    local text
    for text in '' "$@"; do
        message 6 "$(printf '%s' "$text" | od -An -v -tx1 | tr -d ' \n')"
    done
}

# sample_type NAME UNIT; mapping ID START LIMIT OFFSET FILE; func ID NAME [SYSTEM_NAME FILE]
sample_type() { numbers 1 "$@"; }
mapping() { numbers 3 "$@"; }
func() { numbers 5 "$@"; }

# location ID MAPPING ADDRESS [FUNCTION...]: the functions innermost first.
location() {
    local function
    message 4 "$(number 1 "$1" && number 2 "$2" && number 3 "$3")" \
        "$(for function in "${@:4}"; do numbers 4 "$function" 10; done)"
}

# sample 'LOCATION...' 'VALUE...' [LABEL...]; label KEY TEXT [NUMBER UNIT]
sample() { message 2 "$(packed 1 "$1" && packed 2 "$2")" "${@:3}"; }
label() { numbers 3 "$@"; }

unhex() { printf '%b' "$(sed 's/../\\x&/g')"; }

# go_pprof ARGUMENT...: the real reader, with nothing to fetch and nowhere to leave files.
go_pprof() { HOME=$PWD PPROF_TMPDIR=$PWD go tool pprof -symbolize=none "$@"; }

needs_go_pprof() {
    needs go
    [[ -x $(go env GOTOOLDIR)/pprof ]] || skip "this Go has no ready-built pprof"
}

# summary FILE [OPTION...]: "METRIC UNIT TOTAL", with every digit of the total.
summary() {
    tprof report "$@" --format json |
        sed -n '1s/.*"metric":"\([^"]*\)","unit":"\([^"]*\)","total":\([0-9.]*\).*/\1 \2 \3/p'
}
