package scenes;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** usage: Scenes SCENE. Each says "ready" and runs until it is killed. Tests find lines by mark. */
public class Scenes {
    static volatile long sink;

    static void ready() {
        System.err.println("ready");
    }

    static long spin(long rounds) {
        long value = sink;
        for (long i = 0; i < rounds; i++) value = value * 6364136223846793005L + (value >>> 7) + i; // mark:spin
        return value;
    }

    static void heavy(int size) {
        sink = spin(size * 30L); // mark:heavy
    }

    static void light(int size) {
        sink = spin(size * 10L); // mark:light
    }

    interface Shape {
        int area();
    }

    record Square(int side) implements Shape {
        public int area() {
            return side * side;
        }
    }

    record Strip(int length) implements Shape {
        public int area() {
            return length;
        }
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    /** Short calls, interface calls, allocation, array copies and exceptions. */
    static void varied(int size) {
        List<Shape> shapes = new ArrayList<>();
        Map<String, Integer> areas = new HashMap<>();
        for (int i = 0; i < size / 20; i++)
            shapes.add(i % 3 == 0 ? new Square(i) : i % 3 == 1 ? new Strip(i) : () -> size);
        for (Shape shape : shapes) areas.merge("area " + shape.area(), 1, Integer::sum);
        try {
            sink = fibonacci(17) + Integer.parseInt("x" + areas.size());
        } catch (NumberFormatException e) {
            sink = 0;
        }
    }

    /** Every tenth of a second it prints the CPU time that each part has had since the last. */
    static void steady() {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        SplittableRandom random = new SplittableRandom(1);
        for (int turn = 0; ; turn++) {
            long heavy = 0, light = 0, varied = 0;
            while (heavy + light + varied < 100_000_000) {
                int size = random.nextInt(2000, 20000);
                long start = clock.getCurrentThreadCpuTime();
                heavy(size); // mark:steady
                long second = clock.getCurrentThreadCpuTime();
                light(size);
                long third = clock.getCurrentThreadCpuTime();
                varied(size);
                heavy += second - start;
                light += third - second;
                varied += clock.getCurrentThreadCpuTime() - third;
            }
            System.out.printf("heavy %d%nlight %d%nvaried %d%n", heavy, light, varied);
            if (turn == 4) ready();
        }
    }

    static void nap() {
        try {
            Thread.sleep(Long.MAX_VALUE); // mark:nap
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void descend(int depth) {
        if (depth == 0) nap();
        else descend(depth - 1);
    }

    static void größe𝒳() {
        nap();
    }

    static void start(String name, Thread.State state, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.start();
        while (thread.getState() != state) Thread.yield();
    }

    static final class Ledger {
        synchronized void audit() {
            nap();
        }

        synchronized void post() {
            sink++;
        }
    }

    static synchronized void holdClass() {
        nap();
    }

    static void holdLock(ReentrantLock lock) {
        lock.lock();
        nap();
    }

    static void sleepers() throws InterruptedException {
        Ledger ledger = new Ledger();
        ReentrantLock lock = new ReentrantLock();
        start("a-name-longer-than-the-kernel-keeps", Thread.State.TIMED_WAITING, () -> descend(2000));
        start("поток-𝒳", Thread.State.TIMED_WAITING, Scenes::größe𝒳);
        start("auditor", Thread.State.TIMED_WAITING, ledger::audit);
        start("poster", Thread.State.BLOCKED, ledger::post);
        start("class-holder", Thread.State.TIMED_WAITING, Scenes::holdClass);
        start("class-waiter", Thread.State.BLOCKED, Scenes::holdClass);
        start("lock-holder", Thread.State.TIMED_WAITING, () -> holdLock(lock));
        start("lock-waiter", Thread.State.WAITING, () -> holdLock(lock));
        ready();
        new CountDownLatch(1).await();
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("steady")) steady();
        else sleepers();
    }
}
