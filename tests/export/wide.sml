(* settings:
   sigma = 0.8
   scale = 150.0
   min-size = 7
*)

(* Widened states, every primitive, and names that other languages have taken. *)

datatype mood = calm | wary of real * (int * bool)
datatype array = keep of real * int | join of ((real * int) * bool) * (real * int)

fun startThreshold (Scale : real) : (real * int) * bool = ((Scale, 0), false)
fun startConstant (Scale : real) : real * int = (Scale * 1.5, ~3)

fun step (double : real, lambda : int) : mood =
  if lambda mod 3 = 0 orelse not (double >= 0.0) then calm
  else wary (Math.ln (1.0 + double), (lambda div ~2, lambda > 4))

fun f (W : real, Size : real, ((match, Xs'), self) : (real * int) * bool, o : real,
       B : (real * int) * bool, None : bool, (return, int) : real * int) : array =
  let
    val ((ThresholdB, where), FlagB) = B
    val Nan = Math.sqrt (~1.0 - W) + W / 0.0
    fun g (V1 : real) : real = V1 + return / (Size + o)
    val Size = Real.max (Nan, Real.min (Size, Nan))
    fun h (V1 : real) : real = g V1 - (Math.tanh (Size / 90.0) - abs (Math.sin W * Math.cos o))
    val rule_g = Int.max (Xs', where) + Int.min (1, abs (~int))
    val Verdict =
      if W < match andalso W <= ThresholdB orelse (self, Xs') = (FlagB, 2 * where + 5)
      then join (((h W + (case step (W, rule_g) of
                            calm => Math.exp (~W)
                          | wary (V1, (~1, _)) => V1
                          | wary (V1, (N, true)) => V1 * real N / 50.0
                          | _ => ~(W - ~0.25) / 64.0), rule_g), None <> self), (return, int))
      else keep (if None then let val V1 = floor W in return + real (V1 mod ~4) / 64.0 end
                 else return, (int - 1) mod 7)
  in
    case Verdict of
      keep (V1, N) => if N > 6 then raise Hole else keep (V1, N)
    | Other => Other
  end
