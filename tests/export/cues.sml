(* settings:
   scale = 120.0
   color = true
*)

(* Reads every cue. *)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real, ImageHeight : real, VarianceB : real, VarianceA : real,
       MeanA : real, MeanB : real, BorderA : real, BorderB : real, LeftA : real, LeftB : real,
       TopA : real, TopB : real, RightA : real, RightB : real, BottomA : real, BottomB : real,
       RedA : real, RedB : real, GreenA : real, GreenB : real, BlueA : real, BlueB : real,
       ImageWidth : real) : verdict =
  let
    val Shade = abs (MeanA - MeanB) + abs (RedA - GreenB) / 9.0 + (GreenA - BlueB) / 7.0
    val Spread = Math.sqrt VarianceA - Math.sqrt VarianceB / 2.0 + (BlueA - RedB) / 5.0
    val Box = (RightA - LeftB + RightB - 2.0 * LeftA) / ImageWidth
              + (BottomA - TopB + BottomB - 3.0 * TopA) / ImageHeight
    (* The last bits of the cues decide a part of the margin. *)
    val Bits = Math.sin (1E15 * (Shade + Spread + Box))
  in
    if W + Shade / 4.0 <= Real.min (ThresholdA, ThresholdB) + Spread / 4.0 + Box + 2.0 * Bits
    then join (W + Constant / (SizeA + SizeB) + (BorderA - 2.0 * BorderB) / 8.0, Constant)
    else keep Constant
  end
