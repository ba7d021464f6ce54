namespace GcProgram.Scenarios;

/// `fill=BYTES`: two threads allocate until the runtime's own trace is that long. Arrays that are not
/// cleared cost little, so this writes in seconds what an ordinary program does in hours.
static class Fill
{
    public static void Run(string? bytes)
    {
        string trace = Environment.GetEnvironmentVariable("DOTNET_EventPipeOutputPath")!;
        Func<object>[] makers =
        [
            () => GC.AllocateUninitializedArray<byte>(80_000),
            () => GC.AllocateUninitializedArray<char>(39_000),
            () => GC.AllocateUninitializedArray<double>(9_000),
            () => GC.AllocateUninitializedArray<Guid>(5_100),
            () => GC.AllocateUninitializedArray<DateTimeOffset>(4_700),
            () => GC.AllocateUninitializedArray<KeyValuePair<int, long>>(5_000),
            () => GC.AllocateUninitializedArray<(int, float, TimeSpan)>(4_900),
        ];
        Parallel.For(0, 2, seed =>
        {
            var random = new Random(seed);
            while (new FileInfo(trace).Length < long.Parse(bytes!))
                for (int i = 0; i < 10_000; i++) Heap.Escaped = makers[random.Next(makers.Length)]();
        });
    }
}
