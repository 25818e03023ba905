// Stays in a method of a trait.
trait Roll {
    fn roll(&self);
}

struct Circle;

#[inline(always)]
fn turn(count: &mut u64) {
    unsafe { std::ptr::write_volatile(count, 1) }
}

impl Roll for Circle {
    #[inline(never)]
    fn roll(&self) {
        let mut count = 0;
        eprintln!("ready");
        loop {
            turn(&mut count);
        }
    }
}

fn main() {
    Circle.roll();
}
