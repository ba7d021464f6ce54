using System.Runtime.InteropServices;

namespace GcProgram.Scenarios;

/// `busy=FILE`: prints "busy", then keeps two threads allocating, pinning and collecting until FILE exists.
/// It throws if an object is not as it was left.
static class Busy
{
    public static void Run(string? file)
    {
        Console.WriteLine("busy");
        Parallel.For(0, 2, seed =>
        {
            var random = new Random(seed);
            var live = new int[20_000][];
            for (int round = 0; !File.Exists(file); round++)
            {
                for (int i = 0; i < 2_000; i++) Replace(live, random.Next(live.Length), random.Next(2_000) == 0 ? 30_000 : 100);
                var pin = GCHandle.Alloc(new byte[100], GCHandleType.Pinned);
                if (round % 50 == 0) GC.Collect(random.Next(3), GCCollectionMode.Forced, blocking: random.Next(4) == 0);
                pin.Free();
                Thread.Sleep(1);
            }
        });
    }

    static void Replace(int[]?[] live, int index, int length)
    {
        if (live[index] is int[] old && old[^1] != index) throw new InvalidDataException("the heap is corrupt");
        (live[index] = new int[length])[^1] = index;
    }
}
