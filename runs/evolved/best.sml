(* settings:
   sigma = 0.5
   scale = 1090.5
   min-size = 20
   color = false
*)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real) : verdict =
  if (if 9.3 < ThresholdA orelse W <= ThresholdA
      then W <= ThresholdB
      else Math.sqrt (Real.max (SizeA, SizeB)) < 100.0)
  then join (W + Constant / (SizeA + Real.max (SizeA, SizeB)), Constant)
  else keep Constant
