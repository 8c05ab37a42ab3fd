"""The Python side of viewsmith, which finds bugs in how tensor systems handle aliasing."""
