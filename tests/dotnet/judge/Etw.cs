using System.Reflection;
using System.Runtime.InteropServices;
using Microsoft.Diagnostics.Tracing;

namespace Judge.Commands;

/// `etw LOG TRACE`: decodes the log of tests/etw/stand_in.h, a line for each event. TraceEvent reads ETL
/// files only on Windows, so each call is handed to its dispatcher as the EVENT_RECORD that Windows would
/// make of it. TRACE is any .nettrace; it is there to get a dispatcher, and its events are not read.
static class Etw
{
    public static void Run(string[] arguments)
    {
        using var source = new EventPipeEventSource(arguments[1]);
        Parsers.Process(source, builtIn: true, (data, parser) => Output.Line(new
        {
            provider = data.ProviderName,
            id = (int)data.ID,
            version = data.Version,
            name = data.EventName,
            payload = Convert.ToHexStringLower(data.EventData()),
            parser,
            fields = Fields.Of(data),
        }), () =>
        {
            foreach (var words in File.ReadLines(arguments[0]).Select(line => line.Split(' ')))
            {
                if (words[0] == "write") Dispatch(source, words);
            }
        });
    }

    static unsafe void Dispatch(TraceEventDispatcher source, string[] words)
    {
        const BindingFlags hidden = BindingFlags.NonPublic | BindingFlags.Instance;
        var lookup = typeof(TraceEventDispatcher).GetMethod("Lookup", hidden)!;
        var dispatch = typeof(TraceEventDispatcher).GetMethod("Dispatch", hidden)!;
        byte[] payload = Convert.FromHexString(words[10]);
        // The built-in parsers read past the end of events that have no fields.
        byte[] padded = [.. payload, .. new byte[4096]];
        fixed (byte* bytes = padded)
        {
            var record = new EventRecord
            {
                Flags = 0x40, // EVENT_HEADER_FLAG_64_BIT_HEADER
                ThreadId = uint.Parse(words[9]),
                ProviderId = Guid.Parse(words[1]),
                Id = ushort.Parse(words[2]),
                Version = byte.Parse(words[3]),
                Channel = byte.Parse(words[4]),
                Level = byte.Parse(words[5]),
                Opcode = byte.Parse(words[6]),
                Task = ushort.Parse(words[7]),
                Keyword = ulong.Parse(words[8]),
                UserDataLength = (ushort)payload.Length,
                UserData = bytes,
            };
            object pointer = Pointer.Box(&record, lookup.GetParameters()[0].ParameterType);
            // The three steps of ETWTraceEventSource.
            object data = lookup.Invoke(source, [pointer])!;
            if ((bool)typeof(TraceEvent).GetField("NeedsFixup", hidden)!.GetValue(data)!)
            {
                typeof(TraceEvent).GetMethod("FixupData", hidden)!.Invoke(data, null);
            }
            dispatch.Invoke(source, [data]);
        }
    }

    /// EVENT_RECORD, from evntcons.h.
    [StructLayout(LayoutKind.Explicit, Size = 112)]
    unsafe struct EventRecord
    {
        [FieldOffset(4)] public ushort Flags;
        [FieldOffset(8)] public uint ThreadId;
        [FieldOffset(24)] public Guid ProviderId;
        [FieldOffset(40)] public ushort Id;
        [FieldOffset(42)] public byte Version;
        [FieldOffset(43)] public byte Channel;
        [FieldOffset(44)] public byte Level;
        [FieldOffset(45)] public byte Opcode;
        [FieldOffset(46)] public ushort Task;
        [FieldOffset(48)] public ulong Keyword;
        [FieldOffset(86)] public ushort UserDataLength;
        [FieldOffset(96)] public byte* UserData;
    }
}
