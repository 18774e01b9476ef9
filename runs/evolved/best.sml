(* settings:
   sigma = 0.5
   scale = 840.9
   min-size = 1600
   color = false
*)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real) : verdict =
  if W <= Real.min (ThresholdA, ThresholdB)
  then join (W + 0.69 * (Constant / Real.max (SizeA, SizeB)), Constant)
  else keep (210.0 * W)
