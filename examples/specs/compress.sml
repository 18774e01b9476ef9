exception Hole

fun f (Xs : int list) : int list = raise Hole
