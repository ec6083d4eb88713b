module github.com/tfgopher/tfgopher

go 1.25
