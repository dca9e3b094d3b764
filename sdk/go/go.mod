module folkmoot

go 1.26
