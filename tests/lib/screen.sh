# shellcheck shell=bash
# Drives a real terminal: tmux on a private socket. Source it after tap.sh.

terminal() { tmux -u -f /dev/null -S "$SCRATCH/.tmux" "$@"; }

# A hangup would not do: one that meets LeakSanitizer at work leaves its process spinning for good.
end_session() { ps -o pid= -s "$1" | xargs kill -KILL; }

# An 80x24 shell in the test's folder, with tprof on its PATH.
open_shell() {
    needs tmux
    mkdir -p "$SCRATCH/.bin"
    ln -sf "$TPROF" "$SCRATCH/.bin/tprof"
    terminal new-session -d -x 80 -y 24 -c "$SCRATCH" \
        env PATH="$SCRATCH/.bin:$PATH" PS1='$ ' HISTFILE= TERM=screen-256color bash --norc --noprofile
    at_exit terminal kill-server
    at_exit end_session "$(terminal display-message -p '#{pane_pid}')"
    see '$'
}

# type_line TEXT
type_line() {
    terminal send-keys -l -- "$1"
    terminal send-keys Enter
}

# open_screen ARGUMENT...: runs tprof at 80x24 and waits for its footer.
open_screen() {
    open_shell
    type_line "tprof $(printf '%q ' "$@"); echo \"status \$?\""
    see_footer
}

# press KEY...: by tmux's names, such as Enter, Space, C-r.
press() {
    local key
    for key; do
        terminal send-keys -- "$key"
        # A key right after it would be read as part of an escape sequence.
        [[ $key != Escape ]] || sleep 0.1
    done
}

screen() { terminal capture-pane -p; }
screen_with_styles() { terminal capture-pane -p -e; }

screen_holds() {
    screen >"$SCRATCH/screen"
    grep -q "$@" "$SCRATCH/screen" || { cat "$SCRATCH/screen" >&2 && return 1; }
}

screen_lacks() {
    screen >"$SCRATCH/screen"
    ! grep -q "$@" "$SCRATCH/screen" || { cat "$SCRATCH/screen" >&2 && return 1; }
}

detail_holds() {
    screen >"$SCRATCH/screen"
    tail -n 2 "$SCRATCH/screen" | head -n 1 | grep -qE -- "$1" || { cat "$SCRATCH/screen" >&2 && return 1; }
}

# Each waits until it is so. see and unsee take text, the others a regular expression.
see() { eventually screen_holds -F -- "$1"; }
unsee() { eventually screen_lacks -F -- "$1"; }
see_match() { eventually screen_holds -E -- "$1"; }
see_detail() { eventually detail_holds "$1"; }

# The loader and a busy screen say "q quits", and take no other key.
see_footer() { see_match 'q quit( |$)'; }

# Quits, and checks that tprof ended well.
quit_screen() {
    press q
    see 'status 0'
}
