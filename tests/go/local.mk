TESTS += tests/go/goroutines.test
EXTRA_DIST += tests/go/goroutines.test tests/go/decoy.go tests/go/parked.go
