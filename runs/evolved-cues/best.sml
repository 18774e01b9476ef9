(* settings:
   sigma = 0.5
   scale = 840.9
   min-size = 1600
   color = false
*)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real, BorderA : real, BorderB : real) : verdict =
  if W <= Real.min (ThresholdA, ThresholdB)
     orelse Real.max (SizeA, SizeB)
       * (Real.max (BorderA, BorderB) / Real.min (ThresholdA, ThresholdB)
          / Real.min (SizeA, SizeB))
       < 14.0 + ~580.0 / W
  then join (W + 400.0 / (SizeA + SizeB), Constant)
  else keep Constant
