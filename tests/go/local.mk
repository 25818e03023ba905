TESTS += tests/go/goroutines.test
EXTRA_DIST += tests/go/goroutines.test tests/go/parked.go
