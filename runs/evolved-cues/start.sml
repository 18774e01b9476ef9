(* Felzenszwalb and Huttenlocher's rule: join if the edge is within both components' thresholds.
   A threshold is the component's heaviest edge plus a margin that shrinks as it grows. *)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real) : verdict =
  if W <= ThresholdA andalso W <= ThresholdB
  then join (W + Constant / (SizeA + SizeB), Constant)
  else keep Constant
