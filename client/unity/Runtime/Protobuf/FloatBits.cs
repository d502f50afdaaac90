using System.Runtime.InteropServices;

namespace Muster.Protobuf
{
    // Converts with no unsafe code, and with nothing that .NET Framework lacks.
    [StructLayout(LayoutKind.Explicit)]
    struct FloatBits
    {
        [FieldOffset(0)] public float Value;
        [FieldOffset(0)] public uint Bits;
    }
}
