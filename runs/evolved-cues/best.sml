(* settings:
   sigma = 0.5
   scale = 1090.5
   min-size = 20
   color = false
*)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real, BorderA : real, BorderB : real, LeftA : real,
       TopA : real) : verdict =
  if (if W <= ThresholdA
      then W <= ThresholdB
      else if LeftA < Real.max (BorderA, BorderB) then false else true)
  then
    join (
      W + (Constant + (0.13 * Constant - Real.max (BorderA, BorderB))) / (TopA + SizeB),
      Constant)
  else keep (Math.sqrt (Real.max (SizeA, SizeB)))
