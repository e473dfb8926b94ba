//! Stands in for the crate `test`, and has that run the body of each test ABTEST_REPEATS times.
#![feature(test)]
extern crate test;
pub use test::*;

pub fn test_main_static(tests: &[&TestDescAndFn]) {
    let count: u64 = std::env::var("ABTEST_REPEATS").map_or(1, |text| text.parse().unwrap());
    let repeated = tests.iter().filter_map(|each| match each.testfn {
        StaticTestFn(body) => Some(TestDescAndFn {
            desc: each.desc.clone(),
            testfn: DynTestFn(Box::new(move || (0..count).try_for_each(|_| body()))),
        }),
        _ => None,
    });
    test_main(&std::env::args().collect::<Vec<_>>(), repeated.collect(), None)
}
