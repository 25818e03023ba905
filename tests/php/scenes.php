<?php
// usage: scenes.php rest|spin. Either runs until it is killed, inside all kinds of call.
namespace Shop;

function rest()
{
    fwrite(STDERR, "ready\n");
    sleep(1000);
}

function spin()
{
    fwrite(STDERR, "ready\n");
    for ($sum = 0;;) {
        $sum = ($sum * 3 + 1) % 1000003; $sum = ($sum * 5 + 1) % 1000003;
    }
}

function rows($work)
{
    yield $work();
}

class Till
{
    public function total($work)
    {
        foreach (rows($work) as $row) {
        }
    }

    public static function open($work)
    {
        array_map([new Till(), 'total'], [$work]);
    }
}

Till::open("Shop\\$argv[1]");
