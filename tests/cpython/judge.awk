# usage: awk -f judge.awk OWN FOLDED
# Compares what self_timed.py said of itself with its folded stacks. Prints the largest error of a
# share in points, and the percentage of impossible stacks; on stderr, the details.
NR == FNR {
    if ($1 != "lost")
        own[$1] = $2
    next
}
{
    weight = $NF
    sub(/ [0-9.]+$/, "")
    top = ""
    inside = wrong = 0
    for (i = 1; i <= split($0, frames, ";"); i++) {
        name = frames[i]
        sub(/ \(.*/, "", name)
        family = name
        sub(/_.*/, "", family)
        if (name == "run")
            inside = 1
        else if ((family in own) && name !~ /_\[k\]$/) {
            if (top == "" && name == family)
                top = name
            wrong = wrong || !inside || family != top
        }
    }
    if (wrong) {
        impossible += weight
        print "impossible:", substr($0, 1, 300) >"/dev/stderr"
    }
    if (top != "" || wrong) {
        seen[top] += weight
        total += weight
    }
}
END {
    for (name in own) {
        error = 100 * seen[name] / total - own[name]
        printf "%s %.1f%+.1f  ", name, own[name], error >"/dev/stderr"
        worst = error * error > worst * worst ? error : worst
    }
    print "" >"/dev/stderr"
    printf "%.2f %.2f\n", worst < 0 ? -worst : worst, 100 * impossible / total
}
