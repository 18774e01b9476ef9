exception Hole

datatype tree = leaf | node of int * tree * tree

fun f (T : tree) : int = raise Hole
