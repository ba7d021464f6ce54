using System.Text.Json;
using System.Text.Json.Serialization;

namespace Judge;

/// JSON Lines on standard output. Enums are numbers; NaN and the infinities are strings.
static class Output
{
    static readonly Stream stream = new BufferedStream(Console.OpenStandardOutput(), 1 << 16);

    static readonly JsonSerializerOptions options = new()
    {
        IncludeFields = true,
        NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals,
    };

    public static void Line(object value)
    {
        stream.Write(JsonSerializer.SerializeToUtf8Bytes(value, options));
        stream.WriteByte((byte)'\n');
    }

    public static void Flush() => stream.Flush();
}
