module github.com/muster/muster/tools/bench/actors

go 1.26.0
