module github.com/asynkron/gofun

go 1.26.0
