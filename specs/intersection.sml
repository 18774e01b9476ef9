exception Hole

fun f (Xs : int list, Ys : int list) : int list = raise Hole
