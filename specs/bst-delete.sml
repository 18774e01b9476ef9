exception Hole

datatype tree = leaf | node of int * tree * tree

fun f (Key : int, T : tree) : tree = raise Hole

(* The keys of T from left to right, in front of Rest. *)
fun keys (T : tree, Rest : int list) : int list =
  case T of
    leaf => Rest
  | node (X, Left, Right) => keys (Left, X :: keys (Right, Rest))

fun without (Key : int, Xs : int list) : int list =
  case Xs of
    [] => []
  | X :: Rest => if X = Key then Rest else X :: without (Key, Rest)

fun depth (T : tree) : int =
  case T of
    leaf => 0
  | node (_, Left, Right) => 1 + Int.max (depth Left, depth Right)

fun judge (Key : int, T : tree, Output : tree) : bool =
  keys (Output, []) = without (Key, keys (T, [])) andalso depth Output <= depth T
