using System;
using System.Security.Cryptography;
using Muster.Protobuf;
using Muster.V1;

namespace Muster
{
    /// <summary>Proves who a player is.</summary>
    public sealed class Credential
    {
        readonly SignIn proof;

        Credential(SignIn proof) { this.proof = proof; }

        /// <summary>A secret that the device keeps. The name may be empty, and is read only when the player is created.</summary>
        public static Credential Guest(string deviceId, string name = "") =>
            new Credential(new SignIn { Guest = new V1.Guest { DeviceId = deviceId, Name = name } });

        /// <summary>An account that exists.</summary>
        public static Credential Password(string name, string password) =>
            new Credential(new SignIn { Password = new V1.Password { Name = name, Password_ = password } });

        /// <summary>Creates an account.</summary>
        public static Credential Register(string name, string password) =>
            new Credential(new SignIn { Password = new V1.Password { Name = name, Password_ = password, Register = true } });

        /// <summary>A proof that the game's identity provider of that name accepts. The first time creates the account.</summary>
        public static Credential External(string provider, string proof) =>
            new Credential(new SignIn { External = new V1.External { Provider = provider, Proof = proof } });

        /// <summary>An earlier session's token.</summary>
        public static Credential FromToken(string token) => new Credential(new SignIn { Token = token });

        /// <summary>Makes up a guest's secret. Keep it: it is the only key to that player.</summary>
        public static string NewDeviceId()
        {
            var secret = new byte[16];
            using (RandomNumberGenerator random = RandomNumberGenerator.Create()) random.GetBytes(secret);
            return BitConverter.ToString(secret).Replace("-", "");
        }

        internal SignIn ToSignIn() => new SignIn().Decode(proof.ToByteArray());
    }
}
