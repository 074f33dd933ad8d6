# Arguments: rows, columns, test rows, classes (0 for regression) and depth.
library(rpart)
size <- as.integer(commandArgs(trailingOnly = TRUE))
source <- file("table.bin", "rb")
read_cells <- function(rows) {
  as.data.frame(matrix(readBin(source, "double", rows * size[2]), rows))
}
table <- read_cells(size[1])
target <- readBin(source, "double", size[1])
table$target <- if (size[4] > 0) factor(target) else target
test <- read_cells(size[3])
cat("fitting\n")
flush(stdout())
seconds <- system.time(
  tree <- rpart(target ~ ., table, cp = 0, minsplit = 2, maxdepth = size[5],
                xval = 0, maxcompete = 0, maxsurrogate = 0)
)[["elapsed"]]
predicted <- predict(tree, test, type = if (size[4] > 0) "class" else "vector")
cat(seconds, sum(tree$frame$var == "<leaf>"), as.character(predicted), "\n")
