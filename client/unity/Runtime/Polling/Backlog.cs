using System;
using System.Collections.Generic;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>The frames that come before the game has been given their session or battle, as during a download.</summary>
    sealed class Backlog
    {
        const int MaxFrames = 8192, MaxBytes = 16 << 20;

        readonly List<byte[]> frames = new List<byte[]>();
        int bytes;

        public void Add(Frame frame)
        {
            byte[] encoded = frame.ToByteArray();
            if (frames.Count == MaxFrames || encoded.Length > MaxBytes - bytes)
            {
                throw new MusterException(Code.TooSlow, frames.Count + " events came while the game's data was downloading");
            }
            frames.Add(encoded);
            bytes += encoded.Length;
        }

        public void Replay(Action<Frame> take)
        {
            foreach (byte[] encoded in frames) take(new Frame().Decode(encoded));
        }
    }
}
