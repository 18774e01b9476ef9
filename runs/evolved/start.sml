(* Felzenszwalb and Huttenlocher's rule, with one test for both thresholds. So a single change
   can treat A and B alike. *)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real) : verdict =
  if W <= Real.min (ThresholdA, ThresholdB)
  then join (W + Constant / (SizeA + SizeB), Constant)
  else keep Constant
