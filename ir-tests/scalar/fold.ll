; opt: -passes=instsimplify
@table = constant {i16, [2 x i8], float} {i16 258, [2 x i8] c"\03\04", float 1.5}

; CHECK: { i32 67305730, i128 -18446744073709551616, half 0xH3C00, double 1.500000e+00, i32 poison }
define {i32, i128, half, double, i32} @constants() {
  %bytes = load i32, ptr @table
  %wide = shl i128 -1, 64
  %rounded = fadd half 0xH3C00, 0xH1000
  %field = getelementptr i8, ptr @table, i64 4
  %float = load float, ptr %field
  %double = fpext float %float to double
  %overflow = fptosi double 3.0e9 to i32
  %a = insertvalue {i32, i128, half, double, i32} poison, i32 %bytes, 0
  %b = insertvalue {i32, i128, half, double, i32} %a, i128 %wide, 1
  %c = insertvalue {i32, i128, half, double, i32} %b, half %rounded, 2
  %d = insertvalue {i32, i128, half, double, i32} %c, double %double, 3
  %e = insertvalue {i32, i128, half, double, i32} %d, i32 %overflow, 4
  ret {i32, i128, half, double, i32} %e
}
