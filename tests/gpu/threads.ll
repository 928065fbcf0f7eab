; The threads of a GPU on one CPU thread. The eight of a group are coroutines, which take turns from
; one shuffle or vote to the next. `emulator.py` makes their contexts, and adds `@call_kernel`.

@registers = global [3 x i32] zeroinitializer  ; the thread, the block and the block's size
@contexts = global [9 x ptr] zeroinitializer  ; of each lane, and then of the launcher
@offers = global [2 x [8 x i32]] zeroinitializer  ; for even and odd turns
@turns = global [8 x i32] zeroinitializer
@ended = global i32 0  ; how many threads of the group have
@fault = global i32 0  ; set if they part ways

declare i32 @swapcontext(ptr, ptr)
declare double @llvm.fabs.f64(double)

define i32 @sreg.tid.x() {
  %value = load i32, ptr @registers
  ret i32 %value
}

define i32 @sreg.ctaid.x() {
  %value = load i32, ptr getelementptr (i32, ptr @registers, i32 1)
  ret i32 %value
}

define i32 @sreg.ntid.x() {
  %value = load i32, ptr getelementptr (i32, ptr @registers, i32 2)
  ret i32 %value
}

; Become the next thread of the group, and return its lane.
define i32 @pass_on() {
  %thread = call i32 @sreg.tid.x()
  %after = add i32 %thread, 1
  %next = and i32 %after, 7
  %group = and i32 %thread, -8
  %successor = or i32 %group, %next
  store i32 %successor, ptr @registers
  ret i32 %next
}

define void @run_thread() {
  call void @call_kernel()
  %before = load i32, ptr @ended
  %now = add i32 %before, 1
  store i32 %now, ptr @ended
  call i32 @pass_on()
  ret void
}

; Offer a value, let the seven others run to the same point, and return all eight.
define ptr @meet(i32 %members, i32 %value) {
  %thread = call i32 @sreg.tid.x()
  %lane = and i32 %thread, 7
  %turn.at = getelementptr i32, ptr @turns, i32 %lane
  %turn = load i32, ptr %turn.at
  %later = add i32 %turn, 1
  store i32 %later, ptr %turn.at
  %parity = and i32 %turn, 1
  %row = getelementptr [8 x i32], ptr @offers, i32 %parity
  %offer = getelementptr i32, ptr %row, i32 %lane
  store i32 %value, ptr %offer
  %first = and i32 %thread, 24
  %group = shl i32 255, %first
  %strangers = xor i32 %group, %members
  %gone = load i32, ptr @ended
  %wrong = or i32 %strangers, %gone
  store i32 %wrong, ptr @fault
  %is_wrong = icmp ne i32 %wrong, 0
  %next = call i32 @pass_on()
  %target = select i1 %is_wrong, i32 8, i32 %next
  %own.at = getelementptr ptr, ptr @contexts, i32 %lane
  %target.at = getelementptr ptr, ptr @contexts, i32 %target
  %own = load ptr, ptr %own.at
  %other = load ptr, ptr %target.at
  call i32 @swapcontext(ptr %own, ptr %other)
  ret ptr %row
}

; PTX's `shfl.sync.idx`. Bits 8 to 12 of the options are those that a thread keeps of its own lane.
define { i32, i1 } @shfl.sync.i32(i32 %members, i32 %mode, i32 %value, i32 %index, i32 %options) {
  %row = call ptr @meet(i32 %members, i32 %value)
  %kept = lshr i32 %options, 8
  %free = xor i32 %kept, 31
  %source = and i32 %index, %free
  %at = getelementptr i32, ptr %row, i32 %source
  %found = load i32, ptr %at
  %result = insertvalue { i32, i1 } zeroinitializer, i32 %found, 0
  ret { i32, i1 } %result
}

; PTX's `vote.sync.ballot`
define { i32, i1 } @vote.sync(i32 %members, i32 %mode, i1 %flag) {
  %thread = call i32 @sreg.tid.x()
  %lane = and i32 %thread, 31
  %one = zext i1 %flag to i32
  %bit = shl i32 %one, %lane
  %row = call ptr @meet(i32 %members, i32 %bit)
  %all = load <8 x i32>, ptr %row, align 4
  %votes = call i32 @llvm.vector.reduce.or.v8i32(<8 x i32> %all)
  %result = insertvalue { i32, i1 } zeroinitializer, i32 %votes, 0
  ret { i32, i1 } %result
}

; The functions of libdevice that are not the C library's under another name.

define double @__nv_dmul_rn(double %a, double %b) {
  %product = fmul double %a, %b
  ret double %product
}

define i32 @__nv_isinfd(double %value) {
  %size = call double @llvm.fabs.f64(double %value)
  %is = fcmp oeq double %size, 0x7FF0000000000000
  %result = zext i1 %is to i32
  ret i32 %result
}

define i32 @__nv_isnand(double %value) {
  %is = fcmp uno double %value, %value
  %result = zext i1 %is to i32
  ret i32 %result
}
