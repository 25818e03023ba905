// Stays in JavaScript, and says that it is ready once that has had time to be compiled.
function turn(count) {
    let sum = 0;
    for (let i = 0; i < count; i++) sum = (sum + i * i) % 1000003;
    return sum;
}

function roll() {
    for (let round = 0; ; round++) {
        turn(100000);
        if (round === 100) require("fs").writeSync(2, "ready\n");
    }
}

roll();
